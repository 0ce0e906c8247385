#include "rules/batch/outline.h"

#include "rules/compile/invocation.h"

namespace kninja {
namespace {

/// Past this a kernel's own text costs about what headers do, so a batch has little to save.
constexpr size_t kLargestMember = size_t{256} * 1024;
constexpr size_t kLargestMixedMember = size_t{64} * 1024;

Reason text_obstacle(std::string_view text) {
  if (text.size() > kLargestMember) return Cause::TooLarge;
  if (contains(text, "kninja_")) return Cause::ReservedPrefix;
  bool odd = contains_any(text, {"?\?=", "?\?/", "?\?<", "?\?>", "?\?'", "%:", "<%"}) ||
             text.find('\0') != std::string_view::npos;
  for (size_t at = 0; !odd && (at = text.find('\r', at)) != std::string_view::npos; ++at) {
    odd = text.substr(at, 2) != "\r\n";
  }
  if (odd) return Cause::OddCharacters;
  for (const std::string_view word :
       {"__has_include", "__has_embed", "push_macro", "pop_macro", "__CUDA_ARCH_LIST__"}) {
    if (contains(text, word)) return {Cause::UsesWord, word};
  }
  return {};
}

Macro macro_of(const Directive& directive) {
  const std::string_view rest = directive.rest;
  size_t end = directive.macro().size();
  if (rest.substr(end).starts_with('(')) end = std::min(rest.find(')'), rest.size() - 1) + 1;
  return {std::string(rest.substr(0, end)), std::string(trim(rest.substr(end)))};
}

class OutlineReader {
 public:
  explicit OutlineReader(std::string_view text) : text_(text) {}

  Outline read() {
    Lexer lexer(text_);
    for (Token token = lexer.next(); token.kind != TokenKind::End && !outline_.obstacle;
         token = lexer.next()) {
      if (token.kind == TokenKind::Directive) {
        read_directive(token);
      } else {
        if (include_open_) outline_.obstacle = Cause::IncludeBesideCode;
        seen_code_ = true;
      }
    }
    if (!outline_.obstacle && (lexer.irregular() || depth_ != 0)) {
      outline_.obstacle = Cause::IrregularText;
    }
    if (!outline_.obstacle) divide();
    return std::move(outline_);
  }

 private:
  void read_directive(const Token& token) {
    Directive directive = parse_directive(token);
    if (directive.opens_conditional()) ++depth_;
    if (directive.keyword == "endif" && --depth_ < 0) outline_.obstacle = Cause::StrayEndif;
    if (directive.includes()) {
      include_open_ = true;
      if (seen_code_) outline_.obstacle = Cause::CodeBeforeInclude;
      if (directive.keyword != "include" || !starts_with_any(directive.rest, {"\"", "<"})) {
        outline_.obstacle = Cause::ComputedInclude;
      }
    } else if (directive.keyword == "embed" || contains(directive.rest, "poison") ||
               contains(directive.rest, "system_header")) {
      outline_.obstacle = {Cause::HasDirective, directive.keyword, directive.rest};
    }
    directives_.push_back(std::move(directive));
    if (include_open_ && depth_ == 0) {
      include_open_ = false;
      prelude_size_ = directives_.size();
      outline_.body_offset = token.text.data() + token.text.size() - text_.data();
    }
  }

  void divide() {
    if (outline_.body_offset == 0) outline_.body_offset = text_.size() - without_bom(text_).size();
    outline_.body_line += std::ranges::count(text_.substr(0, outline_.body_offset), '\n');
    for (size_t i = 0; i < directives_.size(); ++i) {
      Directive& directive = directives_[i];
      if (i >= prelude_size_) {
        note_in_body(directive);
      } else if (directive.keyword == "define" && outline_.prelude.empty()) {
        outline_.leading.push_back(macro_of(directive));
      } else if (directive.keyword == "line" || !is_identifier(directive.keyword)) {
        outline_.obstacle = Cause::LineBeforeInclude;
      } else {
        outline_.prelude.push_back(std::move(directive));
      }
    }
  }

  void note_in_body(const Directive& directive) {
    if (!directive.macro().empty()) outline_.body_macros.emplace(directive.macro());
    if (is_digit(directive.keyword[0])) outline_.obstacle = Cause::LineMarker;
    if (directive.opens_conditional() || directive.keyword.starts_with("elif")) {
      for (const std::string_view name : identifiers_in(directive.rest))
        outline_.tested.emplace(name);
    }
  }

  std::string_view text_;
  Outline outline_;
  std::vector<Directive> directives_;
  size_t prelude_size_ = 0;
  int depth_ = 0;
  bool seen_code_ = false;
  bool include_open_ = false;  ///< An #include was seen, and its conditionals are not all closed.
};

}  // namespace

Outline make_outline(const Kernel& kernel) {
  if (Reason obstacle = text_obstacle(kernel.text)) {
    return {.obstacle = std::move(obstacle)};
  }
  Outline outline = OutlineReader(kernel.text).read();
  // A condition that pastes tokens can test a name that only a macro's value spells.
  if (!outline.tested.empty()) {
    std::string values;
    bool pastes = contains(kernel.text, "##");
    for (const Macro& macro : kernel.macros()) values += cat(macro.value, "\n");
    for (const Token& token : tokenize(kernel.text)) {
      if (token.kind != TokenKind::Directive) continue;
      const Directive directive = parse_directive(token);
      values += cat(std::string_view(directive.rest).substr(directive.macro().size()), "\n");
      pastes |= is_one_of(directive.keyword, {"if", "elif"}) &&
                contains(replace_all(directive.rest, "defined(", ""), "(");
    }
    for (const std::string_view name : pastes ? identifiers_in(values) : NameSet())
      outline.tested.emplace(name);
  }
  return outline;
}

Reason setup_obstacle(const CompileSetup& setup, bool is_replaceable) {
  if (setup.device_only) return Cause::DeviceOnly;
  if (makes_opaque_objects(setup)) return Cause::OpaqueObject;
  if (const Command whole = whole_command_of(setup);
      (is_replaceable ? whole.has_full_debug_info() : whole.has_debug_info()) ||
      whole.last(Meaning::DeviceDebug) != nullptr)
    return Cause::DebugInfo;
  size_t archs = setup.archs.empty() ? 0 : 1;
  const Command command = command_of(setup);
  for (const Argument& argument : command.arguments()) {
    if (argument.meaning == Meaning::GpuArch)
      archs += is_one_of(argument.value, {"all", "all-major"}) ? 2 : 1;
    if (argument.has(kWholeFile) || archs > 1)
      return {Cause::UncheckedFlag, join(argument.words, " ")};
  }
  return {};
}

std::string prelude_group(const Kernel& kernel, const Outline& outline) {
  std::string group = kernel.variant.empty() ? "" : "variant\n";
  for (const Directive& directive : outline.prelude) {
    group += cat(directive.keyword, " ", directive.rest, "\n");
    if (directive.includes() && directive.rest.starts_with('"')) {
      group += cat(parent_path(kernel.source), "\n");
    }
  }
  return group;
}

std::string mixed_group(const Kernel& kernel, const Outline& outline, Language language) {
  // Each prelude is preprocessed by itself first. That is wasted on a long source, whose headers
  // are a small part of its time. For HIP it is not known what the compiler calls without naming
  // it.
  if (language == Language::Hip || !kernel.variant.empty() ||
      kernel.text.size() > kLargestMixedMember)
    return prelude_group(kernel, outline);
  std::string group = "mixed\n";
  for (const Macro& macro : kernel.defines) group += cat("-D", define_line(macro));
  for (const Macro& macro : outline.leading) group += define_line(macro);
  return group;
}

std::string_view bare_name(const Macro& macro) {
  return std::string_view(macro.name).substr(0, macro.name.find('('));
}

}  // namespace kninja

#include "rules/batch/forms.h"

#include "rules/batch/instances.h"
#include "rules/batch/text.h"
#include "rules/source/assembly.h"
#include "rules/source/declaration_effects.h"

namespace kninja {
namespace {

/// These describe a function. On a prototype inside a block they would hold for every caller.
bool is_promise(std::string_view attribute) {
  return is_one_of(attribute, {"const", "pure", "noreturn", "nothrow", "malloc", "leaf", "nonnull",
                               "returns_nonnull", "assume_aligned", "alloc_size", "alloc_align"});
}

bool is_local_attribute(std::string_view attribute) {
  static const NameSet kKnown = [] {
    const std::vector<std::string_view> words = split(
        "gnu clang always_inline noinline noclone noipa flatten hot cold gnu_inline artificial "
        "nodebug target min_vector_width visibility aligned packed vector_size ext_vector_type "
        "neon_vector_type mode may_alias address_space no_unique_address cleanup unused "
        "maybe_unused nodiscard warn_unused_result deprecated format fallthrough likely unlikely "
        "assume uninitialized no_sanitize no_sanitize_address no_sanitize_thread "
        "no_sanitize_undefined no_stack_protector no_instrument_function host device global shared "
        "constant launch_bounds grid_constant cluster_dims maxnreg nv_pure "
        "amdgpu_flat_work_group_size amdgpu_waves_per_eu amdgpu_num_vgpr amdgpu_num_sgpr",
        " ");
    return NameSet(words.begin(), words.end());
  }();
  return kKnown.contains(attribute) || is_promise(attribute);
}

bool is_statement_pragma(std::string_view text) {
  return starts_with_any(text, {"unroll", "nounroll", "GCC unroll", "GCC ivdep", "GCC novector",
                                "clang loop"}) ||
         (text.starts_with("omp ") &&
          !contains_any(text, {"declare", "threadprivate", "target", "critical", "requires",
                               "assumes", "begin", "allocate"}));
}

/// Each check returns the obstacle that it finds.
class FormReader {
 public:
  FormReader(const Body& body, const HeaderFacts& headers, Language language)
      : body_(body), tokens_(body.unit.tokens()), headers_(headers), language_(language) {
    forms_.declarations = find_declarations(tokens_, body.begin, body.end);
  }

  Forms read() {
    for (const auto check : {&FormReader::check_declarations, &FormReader::check_usings,
                             &FormReader::check_pragmas, &FormReader::check_words}) {
      forms_.obstacle = (this->*check)();
      if (forms_.obstacle) break;
    }
    append(forms_.declarations, inner_);
    return std::move(forms_);
  }

 private:
  const Declaration* declaration_around(size_t at) const {
    const auto after = std::ranges::upper_bound(forms_.declarations, at, {}, &Declaration::begin);
    return after != forms_.declarations.begin() && at < std::prev(after)->end ? &*std::prev(after)
                                                                              : nullptr;
  }

  /// Whether the token is inside a function, a class or an initialiser.
  bool is_inside(size_t at) const {
    const Declaration* declaration = declaration_around(at);
    return declaration != nullptr && has_any(tokens_, declaration->begin, at, {"{"});
  }

  /// Instances are too slow to compile in a batch that the audit would then refuse.
  bool may_instantiate(const Declaration& declaration) const {
    return language_ == Language::Cuda && is_plain_instantiation(tokens_, declaration) &&
           headers_.never_uses_template(declaration.names[0].text) &&
           !headers_.may_configure_static_kernel();
  }

  Reason check_declaration(const Declaration& declaration) {
    if (declaration.unsure || (declaration.body < declaration.end && !declaration.names.empty() &&
                               declaration.names.back().kind == NameKind::Type &&
                               has_any(tokens_, declaration.begin, declaration.body, {"enum"})))
      return Cause::Unreadable;
    if (declaration.has_asm) return Cause::TopLevelAssembly;
    // The first use of one such variable sets up all of the file's.
    if (language_ != Language::C &&
        has_any(tokens_, declaration.begin, declaration.body, {"thread_local"}) &&
        may_run_code(tokens_, declaration))
      return Cause::ThreadLocal;
    if (declaration.instantiates) {
      has_instances_ = true;
      return may_instantiate(declaration) ? Cause::None : Cause::Instantiation;
    }
    for (const Name& name : declaration.names) {
      // The pointers to the instances follow the body, and must find the same names there.
      if (has_instances_ && name.kind != NameKind::Namespace) return Cause::Instantiation;
      if (name.text == "operator" && name.qualifier.empty()) return Cause::FreeOperator;
      if (name.kind == NameKind::Type && name.qualifier.empty()) types_.insert(name.text);
      if (name.kind != NameKind::Namespace) continue;
      if (name.text == "std") return Cause::OpensStd;
      if (declaration.is_inline) return Cause::InlineNamespace;
      if (headers_.uses(name.text).count == 0) namespaces_.insert(name.text);
    }
    return {};
  }

  Reason check_declarations() {
    if (body_.end > body_.begin && !is_one_of(tokens_[body_.end - 1].text, {";", "}"}))
      return Cause::OpenDeclaration;
    const std::string_view attribute = unknown_attribute(tokens_, body_.begin, body_.end);
    if (!attribute.empty()) return {Cause::Attribute, attribute};
    for (const Declaration& declaration : forms_.declarations) {
      if (Reason obstacle = check_declaration(declaration)) return obstacle;
      const NameSet inner = attributes_in(tokens_, declaration.body, declaration.end);
      if (std::ranges::any_of(inner, is_promise)) return Cause::InnerAttribute;
    }
    return {};
  }

  /// A later member reads these with the whole opening already in force, so they must look up no
  /// name that it could hide.
  bool may_precede_using(const Declaration& declaration) const {
    for (size_t at = declaration.begin; at < declaration.end; ++at) {
      const Token& token = tokens_[at];
      const bool is_plain = !token.is_identifier() || token.is("using") ||
                            is_builtin_type(token.text) || is_specifier(token.text) ||
                            tokens_[at - 1].is("::") || tokens_[at + 1].is("::") ||
                            std::ranges::count(declaration.names, at, &Name::at) > 0;
      if (!is_plain || token.is("(") || token.is("{")) return false;
    }
    return std::ranges::all_of(declaration.names, [](const Name& name) {
      return name.kind == NameKind::Type || name.kind == NameKind::Namespace;
    });
  }

  Reason check_usings() {
    size_t opening_end = body_.begin;
    bool in_opening = true;
    for (const Declaration& declaration : forms_.declarations) {
      const Name name = declaration.names.empty() ? Name() : declaration.names[0];
      if (name.kind == NameKind::Opened && namespaces_.contains(name.text) &&
          opening_end == body_.begin) {
        forms_.opened.insert(name.text);
        in_opening = false;
      } else if (name.kind != NameKind::Opened && name.kind != NameKind::Imported) {
        in_opening &= may_precede_using(declaration);
      } else if (in_opening) {
        opening_end = declaration.end;
      } else {
        return {Cause::LateUsing, name.text};
      }
    }
    for (size_t at = body_.begin; at < opening_end; ++at)
      forms_.opening += cat(tokens_[at].text, " ");
    return {};
  }

  Reason check_pragmas() {
    int pushed = 0;
    const auto& pragmas = body_.unit.pragmas();
    for (auto it = std::ranges::lower_bound(pragmas, body_.begin, {}, &Pragma::before);
         it != pragmas.end() && it->before <= body_.end; ++it) {
      const std::string& text = it->text;
      const bool diagnostic =
          starts_with_any(text, {"GCC diagnostic ", "clang diagnostic ", "region", "endregion"});
      if (diagnostic && contains(text, " diagnostic "))
        pushed += text.ends_with(" push") ? 1 : text.ends_with(" pop") ? -1 : 0;
      if (!diagnostic) forms_.verbatim += cat(text, "\n");
      if (pushed < 0 || contains(text, kPoison) ||
          !(diagnostic || (is_statement_pragma(text) && is_inside(it->before))))
        return {Cause::LastingPragma, text};
    }
    return pushed == 0 ? Cause::None : Cause::OpenDiagnostics;
  }

  Reason check_words() {
    for (size_t at = body_.begin; at < body_.end; ++at) {
      const std::string_view word = tokens_[at].text;
      if (const size_t poison = word.find(kPoison); poison != std::string_view::npos)
        return {Cause::UsesWord, Lexer(word.substr(poison + kPoison.size()), false).next().text};
      if (!tokens_[at].is_identifier()) continue;
      Reason obstacle = headers_.state().reason_to_avoid(word);
      if (is_one_of(word, {"asm", "__asm", "__asm__"})) obstacle = check_assembly(at);
      if (word == "extern" ? is_inside(at) : starts_inner_prototype(at))
        obstacle = check_inner_extern(at);
      if (word == "friend" && language_ != Language::C) obstacle = check_friend(at);
      if (obstacle) return obstacle;
    }
    return {};
  }

  size_t end_of_head(size_t at) const {
    while (at < body_.end && !tokens_[at].is(";") && !tokens_[at].is("{")) ++at;
    return at;
  }

  /// Inside a function a prototype needs no "extern", and the compiler remembers it afterwards.
  bool starts_inner_prototype(size_t at) const {
    if (!is_one_of(tokens_[at - 1].text, {";", "{", "}"}) ||
        is_one_of(tokens_[at].text,
                  {"return", "else", "do", "throw", "delete", "new", "co_return", "co_yield",
                   "co_await", "asm", "__asm", "__asm__", "__extension__"}))
      return false;
    size_t open = at + 1;
    while (open < body_.end && (tokens_[open].is_identifier() || tokens_[open].is("*"))) ++open;
    if (open == at + 1 || !tokens_[open].is("(") || !tokens_[open - 1].is_identifier() ||
        is_annotation(tokens_[open - 1].text) ||
        !tokens_[skip_brackets(tokens_, open, body_.end)].is(";"))
      return false;
    const Declaration* declaration = declaration_around(at);
    const std::string_view first = tokens_[open + 1].text;
    // In C++ it may also be a variable with an initialiser.
    return declaration != nullptr && at > declaration->body &&
           (language_ == Language::C || first == ")" || first.ends_with("_t") ||
            is_specifier(first) || (is_builtin_type(first) && !tokens_[open + 2].is("(")));
  }

  Reason check_inner_extern(size_t at) {
    size_t begin = at;
    while (!is_one_of(tokens_[begin - 1].text, {";", "{", "}"})) --begin;
    for (Declaration& declaration : find_declarations(tokens_, begin, end_of_head(at) + 1)) {
      if (Reason obstacle = check_declaration(declaration)) return obstacle;
      inner_.push_back(std::move(declaration));
    }
    return {};
  }

  /// A friend belongs to the namespace. One that takes a type of the member's own is found only
  /// through that type.
  Reason check_friend(size_t at) const {
    const size_t end = end_of_head(at);
    while (at < end && !tokens_[at].is("("))
      at = is_annotation(tokens_[at].text) && tokens_[at + 1].is("(")
               ? skip_brackets(tokens_, at + 1, end)
               : at + 1;
    const size_t close = at == end ? end : skip_brackets(tokens_, at, end);
    const bool takes_own = std::any_of(&tokens_[at], &tokens_[close], [&](const Token& token) {
      return types_.contains(token.text);
    });
    return at == end || takes_own ? Cause::None : Cause::ForeignFriend;
  }

  /// Directives change the assembler's state for all that follows. PTX's are scoped.
  Reason check_assembly(size_t at) {
    while (at < body_.end && !tokens_[at].is("(")) ++at;
    std::string text;
    for (++at; at < body_.end && tokens_[at].kind == TokenKind::String; ++at)
      text += string_value(tokens_[at].text);
    forms_.verbatim += cat(text, "\n");
    if (mentions_file_directive(text)) return Cause::AssemblyFile;
    for (const std::string_view statement : split(text, "\n;:")) {
      const bool is_directive = trim(statement).starts_with('.') || contains(statement, "=");
      if (language_ != Language::Cuda && is_directive &&
          !starts_with_any(trim(statement), {".byte", ".inst", ".p2align", ".align"}) &&
          !contains(statement, "%="))
        return Cause::AssemblyDirectives;
    }
    return {};
  }

  const Body& body_;
  const Tokens& tokens_;
  const HeaderFacts& headers_;
  Language language_;
  Forms forms_;
  std::vector<Declaration> inner_;
  bool has_instances_ = false;
  NameSet types_;
  NameSet namespaces_;  ///< Its own, whose names the headers do not have.
};

}  // namespace

Forms read_forms(const Body& body, const HeaderFacts& headers, Language language) {
  return FormReader(body, headers, language).read();
}

std::string_view unknown_attribute(const Tokens& tokens, size_t begin, size_t end) {
  std::string_view first;
  for (const std::string_view name : attributes_in(tokens, begin, end)) {
    if (!is_local_attribute(name) && (first.empty() || name < first)) first = name;
  }
  return first;
}

bool shows_callers_name(std::string_view word) {
  return is_one_of(word, {"source_location", "__builtin_source_location", "__builtin_FUNCTION",
                          "__builtin_dump_struct"});
}

}  // namespace kninja

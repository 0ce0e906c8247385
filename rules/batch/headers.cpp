#include "rules/batch/headers.h"

#include "rules/batch/forms.h"
#include "rules/batch/sharing.h"

namespace kninja {
namespace {

/// The name in a prototype as plain as "T name(U u);". Otherwise nothing.
std::string_view plain_prototype_name(const Tokens& tokens, size_t at, size_t end) {
  if (tokens[end - 1].is("noexcept")) --end;
  while (at < end && !tokens[at].is("("))
    at = is_annotation(tokens[at].text) && tokens[at + 1].is("(")
             ? skip_brackets(tokens, at + 1, end)
             : at + 1;
  const bool is_plain = at < end && tokens[at - 1].is_identifier() && tokens[end - 1].is(")") &&
                        !has_any(tokens, at + 1, end, {"("});
  return is_plain ? tokens[at - 1].text : "";
}

/// Errs towards yes: it reads each friend that has a brace as far as the next semicolon.
bool may_be_defined_as_friend(const Tokens& tokens, size_t end, std::string_view name) {
  for (size_t at = 0; at < end; ++at) {
    if (!tokens[at].is("friend")) continue;
    size_t last = at;
    while (last < end && !tokens[last].is(";")) ++last;
    if (has_any(tokens, at, last, {"{"}) && has_any(tokens, at, last, {name})) return true;
  }
  return false;
}

}  // namespace

HeaderFacts::HeaderFacts(const Preprocessed& unit, size_t end, Language language)
    : unit_(unit),
      tokens_(unit.tokens()),
      declarations_(find_declarations(tokens_, 0, end)),
      words_(read_header_words(tokens_, end, language == Language::C)),
      state_(unit, declarations_, language),
      obstacle_(state_.obstacle()) {
  for (const Declaration& declaration : declarations_) {
    if (declaration.begin == end) {
      obstacle_ = Cause::OpenBrace;
    } else if (declaration.has_asm && declaration.names.empty() &&
               !unit.from_vendor(declaration.begin)) {
      obstacle_ = Cause::HeaderAssembly;
    }
    if (declaration.begin < end && !unit.from_vendor(declaration.begin)) {
      const NameSet attributes = attributes_in(tokens_, declaration.begin, declaration.end);
      has_static_kernel_ |= declaration.internal && attributes.contains("global");
      if (attributes.contains("section")) obstacle_ = Cause::HeaderSection;
      // No member need refer to it, so it would be lost when one is cut out.
      if (attributes.contains("used") || attributes.contains("retain") ||
          (declaration.instantiates && !declaration.is_extern))
        obstacle_ = Cause::HeaderEmits;
    }
    for (const Name& name : declaration.names)
      declared_.emplace(name.text, std::pair(&declaration, &name));
  }
  for (const Pragma& pragma : unit.pragmas()) {
    if (pragma.before <= end && !pragma.from_vendor) read_pragma_words(pragma.text);
    // They change predefined macros in a compile, but not when gcc only preprocesses.
    if (pragma.before <= end && !pragma.from_vendor &&
        starts_with_any(pragma.text, {"GCC target", "GCC optimize"}))
      obstacle_ = {Cause::HeaderPragma, pragma.text};
  }
  for (size_t at = 0; at < end; ++at) {
    if (!unit.from_vendor(at) && tokens_[at].is_identifier()) read_users_word(at, end);
  }
  if (language == Language::C) {
    reads_type_names_ = false;
    return;
  }
  // A range-for and a structured binding look these up without spelling them.
  for (const std::string_view name : {"begin", "end", "get"}) {
    if (name == "get" && !words_.contains("tuple_size")) continue;
    WordUses& uses = words_[name];
    ++uses.count;
    uses.called = uses.qualified = true;
  }
}

/// The operands of a pragma are expressions, as in "omp parallel num_threads(count())".
void HeaderFacts::read_pragma_words(std::string_view pragma) {
  const Tokens tokens = tokenize(pragma, false);
  int depth = 0;
  for (size_t at = 0; at < tokens.size(); ++at) {
    depth += tokens[at].is("(") ? 1 : tokens[at].is(")") ? -1 : 0;
    if (!tokens[at].is_identifier()) continue;
    WordUses& uses = words_[tokens[at].text];
    ++uses.count;
    uses.called |= depth > 0 && at + 1 < tokens.size() && tokens[at + 1].is("(");
  }
}

void HeaderFacts::read_users_word(size_t at, size_t end) {
  const std::string_view word = tokens_[at].text;
  // The text that assert makes goes into the object, where the audit looks for it.
  const bool in_assert = at > 1 && tokens_[at - 1].is("__extension__") && tokens_[at - 2].is(",");
  reads_type_names_ |= word == "typeid" || (word == "__PRETTY_FUNCTION__" && !in_assert);
  if (shows_callers_name(word)) reads_type_names_ = reads_callers_names_ = true;
  configures_kernels_ |= configures_gpu_kernel(word);
  if (word != "friend") return;
  // A template can define such a friend when it is first used, and so count its uses.
  const size_t begin = at;
  bool is_deduced = false;
  for (; at < end && !is_one_of(tokens_[at].text, {";", "{", "=", "->", "operator"}); ++at)
    is_deduced |= is_one_of(tokens_[at].text, {"auto", "constexpr", "consteval"});
  if (!is_deduced || !tokens_[at].is(";")) return;
  const std::string_view name = plain_prototype_name(tokens_, begin, at);
  if (name.empty() || may_be_defined_as_friend(tokens_, end, name)) obstacle_ = Cause::HeaderFriend;
}

WordUses HeaderFacts::uses(std::string_view name) const {
  const auto found = words_.find(name);
  return found == words_.end() ? WordUses() : found->second;
}

bool HeaderFacts::has_namespace(std::string_view name,
                                std::optional<std::string_view> parent) const {
  const auto [first, last] = declared_.equal_range(name);
  return std::any_of(first, last, [&](const auto& entry) {
    const auto [declaration, declared] = entry.second;
    return declared->kind == NameKind::Namespace && (!parent || declaration->space == *parent);
  });
}

bool HeaderFacts::only_announces(std::string_view name, std::string_view space) const {
  const auto [first, last] = declared_.equal_range(name);
  const auto announces = [&](const auto& entry) {
    const auto [declaration, declared] = entry.second;
    return (declared->kind == NameKind::Function || declared->kind == NameKind::Variable) &&
           !declaration->defines(*declared) && declaration->space == space &&
           declared->qualifier.empty() && !declaration->unsure && !declaration->has_asm &&
           !unit_.from_vendor(declared->at) &&
           unknown_attribute(tokens_, declaration->begin, declaration->end).empty();
  };
  return first != last && std::distance(first, last) == uses(name).count &&
         std::all_of(first, last, announces);
}

bool HeaderFacts::never_uses_template(std::string_view name) const {
  const auto [first, last] = declared_.equal_range(name);
  const auto declares = [&](const auto& entry) {
    const auto [declaration, declared] = entry.second;
    const NameSet attributes = attributes_in(tokens_, declaration->begin, declaration->body);
    const bool specialises = tokens_[declared->at + 1].is("<");
    return declared->kind == NameKind::Function && declared->qualifier.empty() &&
           (declaration->instantiates ? declaration->is_extern
                                      : declaration->is_template && !specialises) &&
           !declaration->unsure && !declaration->internal && !declaration->is_inline &&
           !declaration->is_constexpr && !attributes.contains("global") &&
           !attributes.contains("device") &&
           unknown_attribute(tokens_, declaration->begin, declaration->body).empty();
  };
  return first != last && std::distance(first, last) == uses(name).count &&
         std::all_of(first, last, declares);
}

bool HeaderFacts::has_gpu_kernel(std::string_view name) const {
  const auto [first, last] = declared_.equal_range(name);
  return std::any_of(first, last, [&](const auto& entry) {
    const Declaration& declaration = *entry.second.first;
    return attributes_in(tokens_, declaration.begin, declaration.body).contains("global");
  });
}

bool HeaderFacts::has_typedef(std::string_view name) const {
  const auto [first, last] = declared_.equal_range(name);
  return std::any_of(first, last, [&](const auto& entry) {
    const Declaration& declaration = *entry.second.first;
    return declaration.space.empty() && !declaration.internal &&
           tokens_[declaration.begin].is("typedef") && tokens_[entry.second.second->at + 1].is(";");
  });
}

}  // namespace kninja

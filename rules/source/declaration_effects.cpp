#include "rules/source/declaration_effects.h"

#include "toolchains/support/text.h"

namespace kninja {
namespace {

/// "T x(y);" reads as a prototype, and is a variable if y is a value. But no variable is void, and
/// no value begins with a type's keyword or with two names.
bool is_surely_function(const Tokens& tokens, const Declaration& declaration, const Name& name) {
  const Token& first = tokens[std::min(name.at + 2, declaration.end - 1)];
  const Token& second = tokens[std::min(name.at + 3, declaration.end - 1)];
  const auto is_name = [](const Token& token) {
    return token.is_identifier() && !token.text.starts_with("__") &&
           !is_one_of(token.text, {"new", "delete", "sizeof", "alignof", "throw", "co_await",
                                   "co_yield", "operator", "not", "compl", "and", "or", "xor",
                                   "bitand", "bitor", "not_eq", "and_eq", "or_eq", "xor_eq"});
  };
  for (size_t at = name.at + 2;
       at + 1 < declaration.end && !is_one_of(tokens[at].text, {"(", ")", "<", "[", "{"}); ++at) {
    if (tokens[at].is(",") && tokens[at + 1].is("const")) return true;
  }
  return first.is(")") || is_builtin_type(first.text) || is_specifier(first.text) ||
         (name.at > declaration.begin && tokens[name.at - 1].is("void")) ||
         (is_name(first) && is_name(second));
}

}  // namespace

NameSet nested_c_names(const Tokens& tokens, const Declaration& declaration) {
  const bool is_function =
      !declaration.names.empty() && declaration.names.back().kind == NameKind::Function;
  const size_t end = is_function ? declaration.body : declaration.end;
  NameSet names;
  for (size_t at = declaration.begin; at < end; ++at) {
    if (!is_one_of(tokens[at].text, {"struct", "union", "enum"})) continue;
    size_t tag = at + 1;
    while (tag + 1 < end && is_annotation(tokens[tag].text))
      tag = skip_brackets(tokens, tag + 1, end);
    const bool has_tag = tag < end && tokens[tag].is_identifier();
    size_t open = has_tag ? tag + 1 : tag;
    if (open < end && tokens[open].is(":")) {
      while (open < end && !tokens[open].is("{") && !tokens[open].is(";")) ++open;
    }
    if (open >= end || !tokens[open].is("{")) continue;
    if (has_tag) names.insert(tokens[tag].text);
    const size_t close = tokens[at].is("enum") ? skip_brackets(tokens, open, end) : open;
    for (size_t i = open + 1; i < close;
         i = is_one_of(tokens[i].text, {"(", "[", "{"}) ? skip_brackets(tokens, i, close) : i + 1) {
      if (tokens[i].is_identifier() && is_one_of(tokens[i - 1].text, {"{", ","}))
        names.insert(tokens[i].text);
    }
  }
  return names;
}

bool may_run_code(const Tokens& tokens, const Declaration& declaration) {
  const bool has_variable = std::ranges::any_of(declaration.names, [&](const Name& name) {
    return name.kind == NameKind::Variable
               ? declaration.defines(name)
               : name.kind == NameKind::Function && !declaration.is_extern &&
                     !declaration.defines(name) && !is_surely_function(tokens, declaration, name);
  });
  for (size_t at = declaration.begin; at < declaration.end; ++at) {
    const std::string_view word = tokens[at].text;
    if (is_annotation(word) && at + 1 < declaration.end && tokens[at + 1].is("(")) {
      at = skip_brackets(tokens, at + 1, declaration.end) - 1;
    } else if (!has_variable) {
      // A class's "static inline" member. A function would have parameters first.
      if (at == declaration.begin || at >= declaration.body ||
          !is_one_of(cat(tokens[at - 1].text, word), {"staticinline", "inlinestatic"}))
        continue;
      while (at + 1 < declaration.end &&
             !is_one_of(tokens[at].text, {"(", "=", "{", ";", "constexpr"}))
        ++at;
      if (!is_one_of(tokens[at].text, {"(", "constexpr"})) return true;
    } else if (tokens[at].is_identifier() && !declaration.is_constexpr && !is_builtin_type(word) &&
               !is_specifier(word) &&
               !is_one_of(word, {"true", "false", "nullptr", "std", "size_t"}) &&
               !(word.ends_with("_t") && starts_with_any(word, {"int", "uint"})) &&
               std::ranges::count(declaration.names, at, &Name::at) == 0) {
      return true;
    }
  }
  return false;
}

}  // namespace kninja

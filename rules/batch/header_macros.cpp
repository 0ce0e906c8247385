#include "rules/batch/header_macros.h"

namespace kninja {

void HeaderMacros::scan(std::string_view text, bool vendor, const OwnedNames& watched) {
  const auto note = [&](std::string_view name) {
    if (watched.contains(name)) seen.emplace(name);
  };
  Lexer lexer(text);
  for (Token token = lexer.next(); token.kind != TokenKind::End; token = lexer.next()) {
    if (token.is_identifier() && !vendor) note(token.text);
    if (token.kind != TokenKind::Directive) continue;
    const Directive directive = parse_directive(token);
    const bool defines = directive.keyword == "define";
    note(directive.macro());
    if (defines && !vendor &&
        contains_any(directive.rest, {"__has_include(\"", "push_macro", "pop_macro"})) {
      obstacle = {Cause::HeaderMacro, directive.macro()};
    }
    for (const std::string_view word :
         defines && !vendor ? identifiers_in(directive.rest) : NameSet())
      macros_that_mention_.emplace(word, directive.macro());
    if (watched.empty() || is_one_of(directive.keyword, {"error", "warning"}) ||
        (directive.includes() && directive.rest.starts_with('<')) ||
        (defines && vendor && !contains(directive.rest, "defined"))) {
      continue;
    }
    const std::string_view rest = std::string_view(directive.rest).substr(directive.macro().size());
    const NameSet parameters = defines && rest.starts_with('(')
                                   ? identifiers_in(rest.substr(0, rest.find(')')))
                                   : NameSet();
    for (const std::string_view name : identifiers_in(rest)) {
      if (!parameters.contains(name)) note(name);
    }
  }
}

OwnedNames HeaderMacros::that_ask_for_files() const {
  OwnedNames found;
  for (Strings pending = {"__has_include", "__has_include_next", "__has_embed"};
       !pending.empty();) {
    const auto [first, last] = macros_that_mention_.equal_range(pending.back());
    pending.pop_back();
    for (auto user = first; user != last; ++user) {
      if (found.insert(user->second).second) pending.push_back(user->second);
    }
  }
  return found;
}

}  // namespace kninja

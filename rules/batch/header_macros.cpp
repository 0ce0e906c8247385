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

}  // namespace kninja

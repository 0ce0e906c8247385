#include "rules/adopt/own_path.h"

#include <array>

#include "rules/source/tokens.h"

namespace kninja {
namespace {

/// These name the file of whoever uses the code that they are in, or the source itself.
constexpr std::array<std::string_view, 3> kOthersPaths = {"__BASE_FILE__", "__builtin_FILE",
                                                          "__builtin_source_location"};

bool has_identifier(std::string_view text, std::string_view name) {
  return has_word(text, name) && identifiers_in(text).contains(name);
}

bool asks_for_others_path(std::string_view text) {
  return std::ranges::any_of(kOthersPaths,
                             [&](std::string_view name) { return has_identifier(text, name); });
}

}  // namespace

std::optional<Strings> macros_that_give_paths(const Strings& texts) {
  if (std::ranges::any_of(texts, asks_for_others_path)) return std::nullopt;
  Strings macros = {"__FILE__"};
  for (size_t next = 0; next < macros.size(); ++next) {
    const std::string name = macros[next];
    for (const std::string& text : texts) {
      if (!has_word(text, name)) continue;
      Lexer lexer(text);
      for (Token token = lexer.next(); token.kind != TokenKind::End; token = lexer.next()) {
        if (token.kind != TokenKind::Directive || !has_word(token.text, name)) continue;
        const Directive directive = parse_directive(token);
        if (directive.keyword == "define" && std::ranges::count(macros, directive.macro()) == 0)
          macros.emplace_back(directive.macro());
      }
    }
  }
  macros.erase(macros.begin());
  return macros;
}

bool asks_for_path(std::string_view text, const Strings& macros) {
  return asks_for_others_path(text) || has_identifier(text, "__FILE__") ||
         std::ranges::any_of(macros,
                             [&](const std::string& name) { return has_identifier(text, name); });
}

bool shows_path(std::string_view preprocessed, const Strings& folders) {
  if (has_word(preprocessed, kOthersPaths[1]) || has_word(preprocessed, kOthersPaths[2]))
    return true;
  return std::ranges::any_of(folders, [&](const std::string& folder) {
    // Any other character might be escaped.
    const size_t plain =
        std::ranges::find_if(
            folder, [](unsigned char c) { return c < ' ' || c > '~' || c == '"' || c == '\\'; }) -
        folder.begin();
    const std::string start = folder.substr(0, plain);
    for (size_t at = 0; (at = preprocessed.find(start, at)) != std::string_view::npos; ++at) {
      // A line marker has the path right after its number.
      const size_t line = preprocessed.rfind('\n', at) + 1;
      const std::string_view before = preprocessed.substr(line, at - line);
      if (!before.starts_with("# ") ||
          before.find_first_not_of("# 0123456789") + 1 != before.size())
        return true;
    }
    return false;
  });
}

}  // namespace kninja

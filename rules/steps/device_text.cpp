#include "rules/steps/device_text.h"

#include <unordered_map>

#include "rules/source/tokens.h"

namespace kninja {
namespace {

/// The front end numbers its own names, such as __T12, by their place in the whole source.
bool is_numbered(std::string_view name) {
  return name.starts_with("__cuda_local_var_") ||
         (name.size() > 3 && name.starts_with("__") &&
          std::all_of(name.begin() + 3, name.end(), is_digit) && name[2] >= 'A' && name[2] <= 'Z');
}

}  // namespace

std::string device_statements(std::string_view text) {
  std::string statements;
  std::unordered_map<std::string_view, size_t> numbers;
  Lexer lexer(text);
  Token before;
  int depth = 0;
  bool is_code = false;
  for (Token token; (token = lexer.next()).kind != TokenKind::End;) {
    if (token.kind == TokenKind::Directive && !token.text.starts_with("#pragma")) continue;
    if (token.is("{") && depth++ == 0) is_code = before.is(")") || before.is("=");
    if (depth > 0 && is_code) {
      if (token.is_identifier() && is_numbered(token.text)) {
        statements +=
            cat("@", std::to_string(numbers.emplace(token.text, numbers.size()).first->second));
      } else {
        statements += token.text;
      }
      statements += '\n';
    }
    depth -= token.is("}") ? 1 : 0;
    before = token;
  }
  return statements;
}

}  // namespace kninja

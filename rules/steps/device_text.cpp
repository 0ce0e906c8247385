#include "rules/steps/device_text.h"

#include <unordered_map>
#include <utility>

#include "rules/source/declarations.h"

namespace kninja {
namespace {

/// One declaration or definition at the top level.
struct TextItem {
  size_t begin = 0;
  size_t end = 0;
  bool is_kept = false;
};

/// The front end numbers its own names, such as __T12, by their place in the whole source.
bool is_numbered(std::string_view name) {
  return name.starts_with("__cuda_local_var_") ||
         (name.size() > 3 && name.starts_with("__") &&
          std::all_of(name.begin() + 3, name.end(), is_digit) && name[2] >= 'A' && name[2] <= 'Z');
}

bool begins_type(const Token& token) {
  return is_one_of(token.text, {"struct", "union", "enum", "typedef"});
}

/// All but those of types are kept.
std::vector<TextItem> items_of(const Tokens& tokens) {
  std::vector<TextItem> items;
  for (size_t at = 0; at < tokens.size();) {
    TextItem item{at, at, !begins_type(tokens[at])};
    for (bool has_ended = false; !has_ended && at < tokens.size();) {
      const bool is_body = tokens[at].is("{") && at > item.begin && tokens[at - 1].is(")");
      has_ended = is_body || tokens[at].is(";") || tokens[at].kind == TokenKind::Directive;
      item.is_kept |= is_body || tokens[at].is("=");
      at = tokens[at].is("{") ? skip_brackets(tokens, at, tokens.size()) : at + 1;
    }
    item.end = at;
    items.push_back(item);
  }
  return items;
}

/// At least the names that the type's item declares.
NameSet names_of_type(const Tokens& tokens, const TextItem& item) {
  NameSet names;
  const bool is_class = tokens[item.begin].is("struct") || tokens[item.begin].is("union");
  for (size_t at = item.begin; at < item.end;) {
    const Token& token = tokens[at];
    if (token.is_identifier() && !begins_type(token) && !is_builtin_type(token.text) &&
        !is_specifier(token.text) && !token.is("__attribute__"))
      names.insert(token.text);
    const bool skips =
        (is_class && token.is("{")) || (token.is("(") && tokens[at - 1].is("__attribute__"));
    at = skips ? skip_brackets(tokens, at, item.end) : at + 1;
  }
  return names;
}

void keep_used_types(const Tokens& tokens, std::vector<TextItem>& items) {
  std::unordered_map<std::string_view, std::vector<TextItem*>> types;
  std::vector<const TextItem*> unread;
  for (TextItem& item : items) {
    if (item.is_kept) unread.push_back(&item);
    for (const std::string_view name : item.is_kept ? NameSet() : names_of_type(tokens, item))
      types[name].push_back(&item);
  }
  while (!unread.empty()) {
    const TextItem item = *unread.back();
    unread.pop_back();
    for (size_t at = item.begin; at < item.end; ++at) {
      const auto named = tokens[at].is_identifier() ? types.extract(tokens[at].text)
                                                    : decltype(types)::node_type();
      for (TextItem* type : named ? named.mapped() : std::vector<TextItem*>()) {
        if (!std::exchange(type->is_kept, true)) unread.push_back(type);
      }
    }
  }
}

}  // namespace

std::string device_code_in(std::string_view text) {
  Tokens tokens;
  Lexer lexer(text);
  for (Token token; (token = lexer.next()).kind != TokenKind::End;) {
    if (token.kind != TokenKind::Directive || token.text.starts_with("#pragma"))
      tokens.push_back(token);
  }
  std::vector<TextItem> items = items_of(tokens);
  keep_used_types(tokens, items);
  std::string code;
  std::unordered_map<std::string_view, size_t> numbers;
  for (const TextItem& item : items) {
    for (size_t at = item.begin; item.is_kept && at < item.end; ++at) {
      const std::string_view word = tokens[at].text;
      if (tokens[at].is_identifier() && is_numbered(word)) {
        code += cat("@", std::to_string(numbers.emplace(word, numbers.size()).first->second));
      } else {
        code += word;
      }
      code += '\n';
    }
  }
  return code;
}

}  // namespace kninja

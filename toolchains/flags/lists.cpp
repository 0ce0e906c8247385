#include "toolchains/flags/lists.h"

namespace kninja::options {

Strings split_response_file(std::string_view text) {
  Strings words;
  bool in_word = false;
  char quote = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (quote == 0 && (c == ' ' || (c >= '\t' && c <= '\r'))) {
      in_word = false;
      continue;
    }
    if (!in_word) words.emplace_back();
    in_word = true;
    if (c == '\\' && i + 1 < text.size()) {
      words.back() += text[++i];
    } else if (quote == 0 && (c == '"' || c == '\'')) {
      quote = c;
    } else if (quote != 0 && c == quote) {
      quote = 0;
    } else {
      words.back() += c;
    }
  }
  return words;
}

std::optional<Strings> split_option_file(std::string_view text) {
  if (text.find_first_of("\\'") != std::string_view::npos) return std::nullopt;
  return split_response_file(text);
}

Strings split_commas(std::string_view text) {
  Strings pieces(1);
  for (const char c : text) {
    if (c == ',') {
      pieces.emplace_back();
    } else {
      pieces.back() += c;
    }
  }
  return pieces;
}

Strings split_nvcc_list(std::string_view text) {
  Strings items(1);
  bool quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == ',' && !quoted) {
      items.emplace_back();
      continue;
    }
    items.back() += text[i];
    if (text[i] == '"') quoted = !quoted;
    if (text[i] == '\\' && i + 1 < text.size()) items.back() += text[++i];
  }
  std::erase(items, "");
  return items;
}

std::string nvcc_item_value(std::string_view item) {
  std::string value;
  for (size_t i = 0; i < item.size(); ++i) {
    if (item[i] == '\\' && i + 1 < item.size()) ++i;
    value += item[i];
  }
  return value;
}

std::string nvcc_item(std::string_view value) {
  std::string item;
  for (const char c : value) {
    if (c == '\\' || c == ',' || c == '"') item += '\\';
    item += c;
  }
  return item;
}

Strings nvcc_tool_words(std::string_view list) {
  Strings items = split_nvcc_list(list);
  for (std::string& item : items) item = nvcc_item_value(item);
  return split_words(join(items, " "));
}

std::string nvcc_tool_list(std::string_view word) { return nvcc_item(shell_quote(word)); }

}  // namespace kninja::options

#include "toolchains/flags/lists.h"

#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringRef.h>

#include <utility>

namespace kninja::options {

Strings split_config_file(std::string_view text, std::string_view folder) {
  Strings words;
  bool goes_on = false;
  std::string whole;
  const std::string lines = replace_all(without_bom(text), "\r\n", "\n");
  for (size_t at = 0; at <= lines.size();) {
    const size_t end = std::min(lines.find('\n', at), lines.size());
    const std::string_view line = std::string_view(lines).substr(at, end - at);
    at = end + 1;
    if (!goes_on && trim(line).starts_with('#')) continue;
    // An odd number of backslashes ends it.
    goes_on = end < lines.size() && (line.size() - (line.find_last_not_of('\\') + 1)) % 2 == 1;
    whole += line.substr(0, line.size() - (goes_on ? 1 : 0));
    if (!goes_on) append(words, split_words(std::exchange(whole, ""), Quoting::ResponseFile));
  }
  for (std::string& word : words) {
    if (word.starts_with('@') && !contains(word, "<CFGDIR>"))
      word = cat("@", join_path(folder, word.substr(1)));
    word = replace_all(word, "<CFGDIR>", folder);
  }
  return words;
}

std::optional<Strings> split_option_file(std::string_view text) {
  if (text.find_first_of("\\'") != std::string_view::npos) return std::nullopt;
  return split_words(text, Quoting::ResponseFile);
}

Strings split_commas(std::string_view text) {
  llvm::SmallVector<llvm::StringRef> pieces;
  llvm::StringRef(text).split(pieces, ',');
  return {pieces.begin(), pieces.end()};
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

#include "toolchains/support/text.h"

#include <llvm/ADT/StringExtras.h>

#include <array>
#include <cstdio>
#include <numeric>

namespace kninja {

std::vector<size_t> all_indices(size_t count) {
  std::vector<size_t> indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

bool contains_any(std::string_view text, Words parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return contains(text, part); });
}

bool starts_with_any(std::string_view text, Words prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view p) { return text.starts_with(p); });
}

bool is_identifier(std::string_view text) {
  return !text.empty() && !is_digit(text[0]) && std::ranges::all_of(text, is_word_char);
}

bool has_only_words_and(std::string_view text, std::string_view others) {
  return std::ranges::all_of(text, [&](char c) {
    return is_word_char(c) || contains(others, {&c, 1});
  });
}

std::string_view trim(std::string_view text) { return llvm::StringRef(text).trim(" \t\r\n"); }

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  llvm::SmallVector<llvm::StringRef, 16> pieces;
  llvm::SplitString(text, pieces, separators);
  return {pieces.begin(), pieces.end()};
}

std::string join(const Strings& parts, std::string_view separator) {
  return llvm::join(parts, separator);
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (size_t at = 0; !from.empty() && (at = text.find(from)) != std::string_view::npos;) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

std::string counted(size_t count, std::string_view noun) {
  return cat(std::to_string(count), " ", noun, count == 1 ? "" : "s");
}

std::string printable(std::string_view text) {
  std::string result(text);
  std::ranges::replace_if(
      result, [](unsigned char c) { return c < ' ' || c == 0x7f; }, '?');
  return result;
}

std::string_view without_bom(std::string_view text) {
  return text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
}

std::optional<bool> parse_switch(std::string_view text) {
  const std::string word = llvm::StringRef(trim(text)).lower();
  if (is_one_of(word, {"1", "true", "yes", "on"})) return true;
  if (is_one_of(word, {"0", "false", "no", "off"})) return false;
  return std::nullopt;
}

std::string formatted(const char* pattern, double value) {
  std::array<char, 400> text{};
  std::snprintf(text.data(), text.size(), pattern, value);
  // A host program may have chosen a locale with a decimal comma.
  for (size_t i = 1; i + 1 < text.size(); ++i) {
    if (text[i] == ',' && is_digit(text[i - 1]) && is_digit(text[i + 1])) text[i] = '.';
  }
  return text.data();
}

Strings split_words(std::string_view text, Quoting quoting) {
  const bool is_shell = quoting == Quoting::Shell;
  Strings words;
  bool in_word = false;
  char quote = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (quote == 0 && llvm::isSpace(c) && !(is_shell && (c == '\v' || c == '\f'))) {
      in_word = false;
      continue;
    }
    if (!in_word) words.emplace_back();
    in_word = true;
    const bool escapes =
        c == '\\' && i + 1 < text.size() &&
        (!is_shell || quote == 0 || (quote == '"' && contains("\"\\$`", {&text[i + 1], 1})));
    if (escapes) {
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

bool is_shell_safe(std::string_view text) {
  return !text.empty() && has_only_words_and(text, "+-./=,:@%");
}

std::string shell_quote(std::string_view word) {
  if (is_shell_safe(word)) return std::string(word);
  return cat("'", replace_all(word, "'", "'\\''"), "'");
}

std::string shell_join(const Strings& words) {
  Strings quoted;
  for (const std::string& word : words) quoted.push_back(shell_quote(word));
  return join(quoted, " ");
}

std::string c_quote(std::string_view text) {
  std::string literal = "\"";
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte < ' ') {
      literal += {'\\', '0', static_cast<char>('0' + byte / 8), static_cast<char>('0' + byte % 8)};
      continue;
    }
    if (c == '"' || c == '\\' || c == '?') literal += '\\';  // '?' could start a trigraph.
    literal += c;
  }
  return literal + '"';
}

std::string without_colors(std::string_view text) {
  std::string plain;
  for (size_t at = 0; (at = text.find("\x1b[")) != std::string_view::npos;) {
    plain += text.substr(0, at);
    const size_t end = text.find_first_not_of("0123456789;", at + 2);
    text.remove_prefix(end == std::string_view::npos ? text.size() : end + 1);
  }
  return plain.append(text);
}

std::string join_path(std::string_view dir, std::string_view path) {
  if (dir.empty() || dir == "." || path.starts_with('/')) return std::string(path);
  return cat(dir, dir.ends_with('/') ? "" : "/", path);
}

std::string_view parent_path(std::string_view path) {
  const size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  return path.substr(0, std::max<size_t>(slash, 1));
}

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string tidy_path(std::string_view path) {
  // Nearly all are tidy already, and a compile asks about thousands.
  if (!path.empty() && path[0] != '.' && path.back() != '/' && !contains_any(path, {"//", "/."}))
    return std::string(path);
  std::vector<std::string_view> parts = split(path, "/");
  std::erase(parts, ".");
  const std::string tidy = cat(path.starts_with('/') ? "/" : "", llvm::join(parts, "/"));
  return tidy.empty() ? "." : tidy;
}

}  // namespace kninja

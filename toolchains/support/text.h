// Small string and path helpers for every layer. None of them touches the disk.
#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kninja {

using Strings = std::vector<std::string>;
using Words = std::initializer_list<std::string_view>;

template <class... Parts>
std::string cat(const Parts&... parts) {
  std::string text;
  (text.append(std::string_view(parts)), ...);
  return text;
}

template <class T>
void append(std::vector<T>& to, const std::vector<T>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

template <class T>
void sort_unique(std::vector<T>& items) {
  std::sort(items.begin(), items.end());
  items.erase(std::unique(items.begin(), items.end()), items.end());
}

/// 0, 1 and so on, `count` of them.
std::vector<size_t> all_indices(size_t count);

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}
/// It is asked of every token of megabytes of headers, and the first byte spares most calls of
/// memcmp.
[[gnu::always_inline]] inline bool is_same_text(std::string_view text, std::string_view word) {
  return word.size() == text.size() &&
         (word.empty() || (word[0] == text[0] && (word.size() == 1 || word == text)));
}

inline bool is_one_of(std::string_view text, Words words) {
  return std::ranges::any_of(words,
                             [&](std::string_view word) { return is_same_text(text, word); });
}
bool contains_any(std::string_view text, Words parts);
bool starts_with_any(std::string_view text, Words prefixes);

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_word_char(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_digit(c) || c == '_';
}
/// A C identifier made of ASCII letters, digits and '_'.
bool is_identifier(std::string_view text);
/// Whether it has nothing but letters, digits, '_' and the characters of `others`.
bool has_only_words_and(std::string_view text, std::string_view others);

std::string_view trim(std::string_view text);
/// The non-empty pieces between any of the `separators`.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);
std::string join(const Strings& parts, std::string_view separator);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
/// 1, true, yes or on; 0, false, no or off; in any case.
std::optional<bool> parse_switch(std::string_view text);
/// "1 kernel", "2 kernels".
std::string counted(size_t count, std::string_view noun);

/// As printf writes one number.
std::string formatted(const char* pattern, double value);

/// In a response file a backslash escapes anything, even between single quotes.
enum class Quoting : uint8_t { Shell, ResponseFile };
/// Splits at white space, honouring quotes and backslashes. Expands nothing.
Strings split_words(std::string_view text, Quoting quoting = Quoting::Shell);
/// Whether a shell reads the text as one word that means itself.
bool is_shell_safe(std::string_view text);
std::string shell_quote(std::string_view word);
std::string shell_join(const Strings& words);
/// A C string literal, with its quotes.
std::string c_quote(std::string_view text);
/// Control characters become '?', so that a file's text cannot steer a terminal.
std::string printable(std::string_view text);
std::string_view without_bom(std::string_view text);
/// Drops terminal colour sequences.
std::string without_colors(std::string_view text);

/// `path` if it is absolute, else `path` under `dir`. An empty `dir` or "." adds nothing.
std::string join_path(std::string_view dir, std::string_view path);
/// "." for a bare file name.
std::string_view parent_path(std::string_view path);
std::string_view file_name(std::string_view path);
/// Drops "." components and doubled slashes. Keeps "..", whose meaning depends on symbolic links.
std::string tidy_path(std::string_view path);

/// Whether it is safe in a Ninja file, in CMake and in a package. It has no hidden name, so it also
/// stays within its folder.
inline bool is_plain_path(std::string_view path) {
  return has_only_words_and(path, "-.+/") && !contains_any(cat("/", path, "/"), {"//", "/."});
}

}  // namespace kninja

#include "rules/package/cmake_text.h"

namespace kninja {

std::string cmake_escape(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (contains("\\\"$\n\r", {&c, 1})) escaped += '\\';
    escaped += c == '\n' ? 'n' : c == '\r' ? 'r' : c;
  }
  return escaped;
}

bool is_plain_word(std::string_view text) {
  return !text.empty() && !contains(text, "::") && std::ranges::all_of(text, [](char c) {
    return is_word_char(c) || contains("-+=.,/:", {&c, 1});
  });
}

Expected<LinkWords> split_link_flags(const Strings& flags) {
  LinkWords words;
  for (size_t i = 0; i < flags.size(); ++i) {
    const std::string& flag = flags[i];
    const bool has_next = i + 1 < flags.size();
    if (is_one_of(flag, {"-L", "-l"}) && has_next) {
      words.linker.push_back(flag + flags[++i]);
    } else if (is_one_of(flag, {"-T", "-u", "-z"}) && has_next) {
      append(words.linker, {flag, flags[++i]});
    } else if (flag == "-Xlinker" && has_next) {
      words.linker.push_back(flags[++i]);
    } else if (flag.starts_with("-Wl,")) {
      for (const std::string_view word : split(std::string_view(flag).substr(4), ","))
        words.linker.emplace_back(word);
    } else if (!flag.starts_with('-') || starts_with_any(flag, {"-L", "-l", "-T"})) {
      words.linker.push_back(flag);
    } else {
      std::string word = flag;
      if (is_one_of(flag, {"-target", "--sysroot"}) && has_next)
        word = cat(flag == "-target" ? "--target" : flag, "=", flags[++i]);
      if (flag == "-B" && has_next) word += flags[++i];
      if (!is_plain_word(word))
        return usage_error(cat("the link flag '", word, "' cannot be passed on through CMake"));
      words.driver.push_back(word);
    }
  }
  return words;
}

}  // namespace kninja

#include "rules/source/clock.h"

#include "toolchains/support/text.h"

namespace kninja {
namespace {

/// In `shape`, '9' is a digit, '_' a digit or a space, 'A' a capital and 'a' a small letter.
bool starts_with_shape(std::string_view text, std::string_view shape) {
  const auto fits = [](char wanted, char c) {
    if (wanted == 'A' || wanted == 'a') return c >= wanted && c <= wanted + ('z' - 'a');
    if (wanted == '9' || wanted == '_') return is_digit(c) || (wanted == '_' && c == ' ');
    return c == wanted;
  };
  return text.size() >= shape.size() && std::equal(shape.begin(), shape.end(), text.begin(), fits);
}

}  // namespace

ClockUse clock_use(std::string_view preprocessed) {
  ClockUse use = ClockUse::None;
  for (size_t at = 0; (at = preprocessed.find('"', at)) != std::string_view::npos;) {
    const std::string_view rest = preprocessed.substr(++at);
    if (starts_with_shape(rest, "Aaa Aaa _9 99:99:99 9999")) return ClockUse::FileTime;
    if (starts_with_shape(rest, "99:99:99") || starts_with_shape(rest, "Aaa _9 9999"))
      use = ClockUse::Now;
  }
  return use;
}

}  // namespace kninja

#include "rules/source/clock.h"

#include "toolchains/support/text.h"

namespace kninja {
namespace {

/// In `shape`, '9' is a digit or a space, and 'a' any character.
bool starts_with_shape(std::string_view text, std::string_view shape) {
  return text.size() >= shape.size() &&
         std::equal(shape.begin(), shape.end(), text.begin(), [](char wanted, char c) {
           return wanted == 'a' || (wanted == '9' ? is_digit(c) || c == ' ' : c == wanted);
         });
}

}  // namespace

ClockUse clock_use(std::string_view preprocessed) {
  ClockUse use = ClockUse::None;
  for (size_t at = 0; (at = preprocessed.find('"', at)) != std::string_view::npos;) {
    const std::string_view rest = preprocessed.substr(++at);
    if (starts_with_shape(rest, "aaa aaa 99 99:99:99 9999")) return ClockUse::FileTime;
    if (starts_with_shape(rest, "99:99:99") || starts_with_shape(rest, "aaa 99 9999"))
      use = ClockUse::Now;
  }
  return use;
}

}  // namespace kninja

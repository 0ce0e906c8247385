#include "driver/base/variables.h"

#include <llvm/ADT/StringExtras.h>

#include <charconv>
#include <cmath>

namespace kninja {

bool is_switched_on(const Environment& environment, std::string_view name) {
  return parse_switch(variable(environment, name)).value_or(false);
}

Expected<uint64_t> whole_number(const Environment& environment, const char* name,
                                uint64_t largest) {
  const std::string value = variable(environment, name);
  const std::string_view text = trim(value);
  uint64_t number = 0;
  if (text.empty() || (llvm::to_integer(text, number, 10) && number <= largest)) return number;
  return usage_error(
      cat(name, " is '", value, "', which is not a whole number up to ", std::to_string(largest)));
}

Expected<uint64_t> parse_time_limit(std::string_view name, const std::string& text) {
  double seconds = 0;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), seconds).ptr;
  if (!is_one_of(trim(end), {"", "s"}) || !(seconds > 0 && seconds < 1e9)) {
    return usage_error(cat(name, " is '", text, "', which is not a positive number of seconds"));
  }
  return static_cast<uint64_t>(std::ceil(seconds * 1000));
}

}  // namespace kninja

// Reads switches, numbers and times that a user typed. Errors name the variable or the option.
#pragma once

#include "toolchains/support/toolchain.h"

namespace kninja {

bool is_switched_on(const Environment& environment, std::string_view name);

/// 0 if it is not set.
Expected<uint64_t> whole_number(const Environment& environment, const char* name, uint64_t largest);

/// A positive number of seconds, in milliseconds.
Expected<uint64_t> parse_time_limit(std::string_view name, const std::string& text);

}  // namespace kninja

// Compares two objects.
#pragma once

#include <string_view>

namespace kninja {

/// Whether they have the same sections, symbols and relocations once debug information is left out.
bool same_but_for_debug_info(std::string_view one, std::string_view other);

}  // namespace kninja

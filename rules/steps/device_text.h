// The code in the C text that cicc's front end writes beside its IR.
//
// That IR has been tidied already: a branch to __builtin_unreachable() is gone from it, though the
// optimiser does learn from one. The text lacks some attributes, but has every statement. So
// device code is the same only if both are.
#pragma once

#include <string>
#include <string_view>

namespace kninja {

/// Its functions and variables and the types that they use, without positions. The text also has
/// types that only host code uses.
std::string device_code_in(std::string_view text);

}  // namespace kninja

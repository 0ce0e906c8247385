// The code in the C text that cicc's front end writes beside its IR.
//
// That IR has been tidied already: a branch to __builtin_unreachable() is gone from it, though the
// optimiser does learn from one. The text lacks some attributes, but has every statement. So
// device code is the same only if both are.
#pragma once

#include <string>
#include <string_view>

namespace kninja {

/// The bodies of functions and the initialisers, without positions. Types are left out, since the
/// text also has those that only host code uses.
std::string device_statements(std::string_view text);

}  // namespace kninja

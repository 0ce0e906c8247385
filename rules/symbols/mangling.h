// The little that kninja needs of the Itanium C++ ABI's symbol names.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kninja {

/// The name itself if it is not a mangled one.
std::string demangled(const std::string& symbol);

/// The symbol, mangled or not, that the source would give with `to` written for every `from`.
std::string with_identifier_replaced(const std::string& symbol, std::string_view from,
                                     std::string_view to);

/// Every length-prefixed identifier in a mangled name, and perhaps a few things that are not one.
std::vector<std::string_view> mangled_identifiers(std::string_view symbol);

/// clang puts this before the name of a GPU kernel, for the host function that launches it.
inline constexpr std::string_view kLaunchStub = "__device_stub__";

}  // namespace kninja

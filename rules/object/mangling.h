// The little that kninja needs of the Itanium C++ ABI's symbol names.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kninja {

/// The name itself if it is not a mangled one.
std::string demangled(const std::string& symbol);

/// The symbol that this function or variable would have outside the top-level namespace `space`.
/// Nothing if it is not directly expressible, as for templates.
std::optional<std::string> outside_namespace(const std::string& symbol, std::string_view space);

/// Every length-prefixed identifier in a mangled name, and perhaps a few things that are not one.
std::vector<std::string_view> mangled_identifiers(std::string_view symbol);

}  // namespace kninja

// Zstandard, for bytes in memory.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace kninja {

std::string compress(std::string_view bytes);
/// Nothing unless it expands to exactly `size` bytes.
std::optional<std::string> expand(std::string_view packed, uint64_t size);

}  // namespace kninja

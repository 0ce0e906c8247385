// Expands the compressed parts of objects.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace kninja {

/// Nothing unless `packed` starts with a stream that holds exactly `size` bytes.
std::optional<std::string> from_zlib(std::string_view packed, uint64_t size);
std::optional<std::string> from_zstd(std::string_view packed, uint64_t size);

}  // namespace kninja

#include "rules/elf/offload_bundle.h"

#include "rules/elf/compressed.h"
#include "rules/elf/elf_bytes.h"

namespace kninja {
namespace {

/// After "CCOB" come the version and the method, of two bytes each; from version 2 the bundle's
/// size; the size of its contents; and 8 bytes of a hash. Sizes have 8 bytes from version 3, and 4
/// before.
std::optional<std::string> expand_bundle(std::string_view bundle) {
  constexpr uint64_t kLargest = uint64_t{4} << 30;
  const uint64_t version = number_at(bundle, 4, 2);
  const uint64_t method = number_at(bundle, 6, 2);
  const size_t width = version == 3 ? 8 : 4;
  const size_t size_at = version == 1 ? 8 : 8 + width;
  const uint64_t size = number_at(bundle, size_at, width);
  if (version < 1 || version > 3 || method > 1 || size > kLargest ||
      bundle.size() < size_at + width + 8)
    return std::nullopt;
  const std::string_view packed = bundle.substr(size_at + width + 8);
  return method == 0 ? from_zlib(packed, size) : from_zstd(packed, size);
}

}  // namespace

Strings expand_offload_bundles(std::string_view bytes) {
  Strings bundles;
  for (size_t at = 0; (at = bytes.find("CCOB", at)) != std::string_view::npos; ++at) {
    if (std::optional<std::string> contents = expand_bundle(bytes.substr(at)))
      bundles.push_back(std::move(*contents));
  }
  return bundles;
}

}  // namespace kninja

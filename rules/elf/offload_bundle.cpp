#include "rules/elf/offload_bundle.h"

#include <zlib.h>
#include <zstd.h>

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
  if (method == 0) {
    constexpr uint64_t kBestRatio = 1032;
    std::string contents(std::min(size, kBestRatio * packed.size()), '\0');
    uLongf written = contents.size();
    const int status = ::uncompress(reinterpret_cast<Bytef*>(contents.data()), &written,
                                    reinterpret_cast<const Bytef*>(packed.data()), packed.size());
    return status == Z_OK && written == size ? std::optional(std::move(contents)) : std::nullopt;
  }
  const size_t frame = ZSTD_findFrameCompressedSize(packed.data(), packed.size());
  if (ZSTD_isError(frame) != 0 || ZSTD_getFrameContentSize(packed.data(), frame) != size)
    return std::nullopt;
  std::string contents(size, '\0');
  return ZSTD_decompress(contents.data(), contents.size(), packed.data(), frame) == size
             ? std::optional(std::move(contents))
             : std::nullopt;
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

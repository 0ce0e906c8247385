#include "rules/elf/compressed.h"

#include <zlib.h>
#include <zstd.h>

namespace kninja {

std::optional<std::string> from_zlib(std::string_view packed, uint64_t size) {
  constexpr uint64_t kBestRatio = 1032;
  std::string contents(std::min(size, kBestRatio * packed.size()), '\0');
  uLongf written = contents.size();
  const int status = ::uncompress(reinterpret_cast<Bytef*>(contents.data()), &written,
                                  reinterpret_cast<const Bytef*>(packed.data()), packed.size());
  return status == Z_OK && written == size ? std::optional(std::move(contents)) : std::nullopt;
}

std::optional<std::string> from_zstd(std::string_view packed, uint64_t size) {
  const size_t frame = ZSTD_findFrameCompressedSize(packed.data(), packed.size());
  if (ZSTD_isError(frame) != 0) return std::nullopt;
  // An assembler that streams its output does not say the size.
  const uint64_t said = ZSTD_getFrameContentSize(packed.data(), frame);
  if (said != size && said != ZSTD_CONTENTSIZE_UNKNOWN) return std::nullopt;
  std::string contents(size, '\0');
  return ZSTD_decompress(contents.data(), contents.size(), packed.data(), frame) == size
             ? std::optional(std::move(contents))
             : std::nullopt;
}

}  // namespace kninja

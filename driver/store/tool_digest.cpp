#include "driver/store/tool_digest.h"

#include <fcntl.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <atomic>
#include <thread>

#include "driver/base/codec.h"
#include "driver/base/machine.h"
#include "rules/elf/elf_reader.h"

namespace kninja {
namespace {

constexpr uint64_t kPiece = uint64_t{4} << 20;

using Range = std::pair<uint64_t, uint64_t>;  ///< From and to.

/// Sorted.
std::vector<Range> debug_sections(std::string_view bytes) {
  const std::optional<ElfHeaders> headers = value_of(elf_headers(bytes));
  if (!headers || headers->file.e_type == ET_REL) return {};
  std::vector<Range> ranges;
  for (const ObjectFile::Section& section : headers->sections) {
    const Elf64_Shdr& header = section.header;
    if (header.sh_type == SHT_PROGBITS && !section.is_loaded() &&
        section.name.starts_with(".debug_"))
      ranges.emplace_back(header.sh_offset, header.sh_offset + header.sh_size);
  }
  std::ranges::sort(ranges);
  return ranges;
}

}  // namespace

Expected<Digest> digest_tool(const std::string& path, uint64_t size) {
  const FileDescriptor file = open_file(path, O_RDONLY);
  if (!file) return system_failure("read", path);
  KNINJA_ASSIGN(const auto mapped, map_file(file, path));
  std::vector<Range> skipped = debug_sections(mapped->getBuffer());
  skipped.emplace_back(size, size);
  std::vector<Range> pieces;
  uint64_t at = 0;
  for (const auto& [from, to] : skipped) {
    for (const uint64_t end = std::min(from, size); at < end; at = pieces.back().second)
      pieces.emplace_back(at, std::min(at + kPiece, end));
    at = std::max(at, to);
  }

  std::vector<std::array<uint8_t, sizeof(XXH128_canonical_t)>> digests(pieces.size());
  std::atomic<size_t> next = 0;
  std::atomic<bool> failed = false;
  const auto work = [&] {
    for (size_t i = next++; i < pieces.size(); i = next++) {
      XXH3_state_t state;
      XXH3_128bits_reset(&state);
      Error error = read_range(file, path, pieces[i].first, pieces[i].second - pieces[i].first,
                               [&](std::string_view bytes) {
                                 XXH3_128bits_update(&state, bytes.data(), bytes.size());
                                 return Error::success();
                               });
      if (llvm::errorToBool(std::move(error))) failed = true;
      XXH128_canonicalFromHash(reinterpret_cast<XXH128_canonical_t*>(digests[i].data()),
                               XXH3_128bits_digest(&state));
    }
  };
  {
    constexpr size_t kMostThreads = 8;
    std::vector<std::jthread> helpers;
    for (size_t i = 1; i < std::min({pieces.size(), size_t{usable_cores()}, kMostThreads}); ++i)
      helpers.emplace_back(work);
    work();
  }
  if (failed)
    return failure(cat("cannot read '", path, "': it changed, or the file system failed"));
  return make_key(size, digests).digest;
}

}  // namespace kninja

#include "driver/store/tool_digest.h"

#include <fcntl.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <atomic>
#include <thread>

#include "driver/base/codec.h"
#include "driver/base/machine.h"
#include "rules/elf/elf_bytes.h"

namespace kninja {
namespace {

constexpr uint64_t kPiece = uint64_t{4} << 20;

using Range = std::pair<uint64_t, uint64_t>;  ///< From and to.

std::string read_at(const FileDescriptor& file, uint64_t offset, uint64_t size) {
  std::string bytes(std::min(size, kPiece), '\0');
  bytes.resize(std::max<ssize_t>(
      ::pread(file.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset)), 0));
  return bytes;
}

/// Sorted.
std::vector<Range> debug_sections(const FileDescriptor& file) {
  const std::optional<Elf64_Ehdr> header = elf_header(read_at(file, 0, sizeof(Elf64_Ehdr)));
  if (!header || header->e_type == ET_REL) return {};
  const auto sections =
      unpack<Elf64_Shdr>(read_at(file, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr)));
  if (header->e_shstrndx >= sections.size()) return {};
  const std::string names =
      read_at(file, sections[header->e_shstrndx].sh_offset, sections[header->e_shstrndx].sh_size);
  std::vector<Range> ranges;
  for (const Elf64_Shdr& section : sections) {
    if (section.sh_type == SHT_PROGBITS && (section.sh_flags & SHF_ALLOC) == 0 &&
        name_at(names, section.sh_name).starts_with(".debug_"))
      ranges.emplace_back(section.sh_offset, section.sh_offset + section.sh_size);
  }
  std::ranges::sort(ranges);
  return ranges;
}

}  // namespace

Expected<Digest> digest_tool(const std::string& path, uint64_t size) {
  const FileDescriptor file = open_file(path, O_RDONLY);
  if (!file) return system_failure("read", path);
  std::vector<Range> skipped = debug_sections(file);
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
      if (error) failed = true;
      best_effort(std::move(error));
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

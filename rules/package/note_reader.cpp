#include "rules/package/note_reader.h"

#include <ar.h>
#include <elf.h>

#include <cstring>

namespace kninja {
namespace {

constexpr uint64_t kLargestRead = uint64_t{128} << 20;
constexpr std::string_view kOwner("kninja\0", 7);
constexpr uint32_t kDescriptionType = 1;

Error damaged() { return failure("it is damaged or cut short"); }

/// A stretch of the file: all of it, or one member of an archive.
struct Range {
  const ReadAt& read;
  uint64_t start = 0;
  uint64_t size = 0;

  bool holds(uint64_t offset, uint64_t length) const {
    return offset <= size && length <= size - offset;
  }

  Expected<std::string> bytes(uint64_t offset, uint64_t length) const {
    if (!holds(offset, length) || length > kLargestRead) return damaged();
    return read(start + offset, length);
  }

  template <class T>
  Expected<std::vector<T>> array(uint64_t offset, uint64_t count) const {
    if (count > kLargestRead / sizeof(T)) return damaged();
    KNINJA_ASSIGN(const std::string raw, bytes(offset, count * sizeof(T)));
    std::vector<T> items(count);
    if (count > 0) std::memcpy(items.data(), raw.data(), raw.size());
    return items;
  }
};

Error add_notes(std::string_view notes, uint64_t alignment, const std::string& machine,
                std::vector<LibraryInfo>& found) {
  const auto padded = [&](uint64_t size) { return llvm::alignTo(size, alignment == 8 ? 8 : 4); };
  while (notes.size() >= sizeof(Elf64_Nhdr)) {
    Elf64_Nhdr note{};
    std::memcpy(&note, notes.data(), sizeof(note));
    const uint64_t text_at = padded(sizeof(note) + note.n_namesz);
    if (text_at + note.n_descsz > notes.size()) return damaged();
    if (note.n_type == kDescriptionType && notes.substr(sizeof(note), note.n_namesz) == kOwner) {
      const std::string_view text = notes.substr(text_at, note.n_descsz);
      KNINJA_ASSIGN(found.emplace_back(),
                    library_info_from_note(text.substr(0, text.find('\0')), machine));
    }
    notes.remove_prefix(std::min<uint64_t>(padded(text_at + note.n_descsz), notes.size()));
  }
  return Error::success();
}

template <class Header, class Section, class Segment>
Error read_elf_class(const Range& file, std::vector<LibraryInfo>& found) {
  KNINJA_ASSIGN(const std::vector<Header> headers, file.array<Header>(0, 1));
  const Header& header = headers[0];
  KNINJA_ASSIGN(const std::vector<Segment> segments,
                file.array<Segment>(header.e_phoff, header.e_phnum));
  // Weights come after the section headers, so a file cut short may show it only here.
  for (const Segment& segment : segments) {
    if (segment.p_filesz > 0 && !file.holds(segment.p_offset, segment.p_filesz)) return damaged();
  }
  uint64_t count = header.e_shnum;
  if (count == 0 && header.e_shoff != 0) {
    KNINJA_ASSIGN(const std::vector<Section> first, file.array<Section>(header.e_shoff, 1));
    count = first[0].sh_size;
  }
  KNINJA_ASSIGN(const std::vector<Section> sections, file.array<Section>(header.e_shoff, count));

  uint64_t total = 0;
  const auto add = [&](uint64_t offset, uint64_t size, uint64_t alignment) -> Error {
    KNINJA_ASSIGN(const std::string notes, file.bytes(offset, size));
    if ((total += size) > kLargestRead) return damaged();
    return add_notes(notes, alignment, machine_name(header.e_machine), found);
  };
  for (const Section& section : sections) {
    if (section.sh_type == SHT_NOTE)
      KNINJA_TRY(add(section.sh_offset, section.sh_size, section.sh_addralign));
  }
  for (const Segment& segment : segments) {
    if (sections.empty() && segment.p_type == PT_NOTE)
      KNINJA_TRY(add(segment.p_offset, segment.p_filesz, segment.p_align));
  }
  return Error::success();
}

/// Passes over what is not ELF, such as an archive's symbol table.
Error read_elf(const Range& file, std::vector<LibraryInfo>& found) {
  KNINJA_ASSIGN(const std::string start, file.bytes(0, std::min<uint64_t>(file.size, EI_NIDENT)));
  if (!start.starts_with(ELFMAG)) return Error::success();
  if (start.size() < EI_NIDENT) return damaged();
  if (start[EI_DATA] != ELFDATA2LSB) return failure("it is not a little-endian ELF file");
  return start[EI_CLASS] == ELFCLASS32
             ? read_elf_class<Elf32_Ehdr, Elf32_Shdr, Elf32_Phdr>(file, found)
             : read_elf_class<Elf64_Ehdr, Elf64_Shdr, Elf64_Phdr>(file, found);
}

Error read_archive(const Range& file, std::vector<LibraryInfo>& found) {
  for (uint64_t at = SARMAG; at < file.size;) {
    KNINJA_ASSIGN(const std::vector<ar_hdr> member, file.array<ar_hdr>(at, 1));
    at += sizeof(ar_hdr);
    uint64_t size = 0;
    const llvm::StringRef digits(member[0].ar_size, sizeof(member[0].ar_size));
    if (digits.trim().getAsInteger(10, size) || !file.holds(at, size)) return damaged();
    KNINJA_TRY(read_elf({file.read, at, size}, found));
    at += size + size % 2;
  }
  return Error::success();
}

}  // namespace

bool starts_like_library(std::string_view start) { return starts_with_any(start, {ELFMAG, ARMAG}); }

std::string machine_name(unsigned elf_machine) {
  switch (elf_machine) {
    case EM_X86_64:
      return "x86_64";
    case EM_386:
      return "i686";
    case EM_AARCH64:
      return "aarch64";
    case EM_PPC64:
      return "ppc64le";
    case EM_RISCV:
      return "riscv64";
    default:
      return "ELF machine " + std::to_string(elf_machine);
  }
}

Expected<std::vector<LibraryInfo>> read_descriptions(const ReadAt& read, uint64_t file_size) {
  const Range file{read, 0, file_size};
  KNINJA_ASSIGN(const std::string start, file.bytes(0, std::min<uint64_t>(file_size, SARMAG)));
  std::vector<LibraryInfo> found;
  KNINJA_TRY(start == ARMAG ? read_archive(file, found) : read_elf(file, found));
  if (found.empty()) return failure("kninja did not build it: it has no .note.kninja section");
  return found;
}

}  // namespace kninja

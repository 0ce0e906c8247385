// This must come before <elf.h>, whose macros have the names of its enumerators.
#include <llvm/Object/ELF.h>

#include <bit>

#include "rules/elf/elf_reader.h"

namespace kninja {
namespace {

using Elf32 = llvm::object::ELF32LEFile;
using Elf64 = llvm::object::ELF64LEFile;

Expected<Elf64> open_elf(std::string_view bytes) {
  if (!bytes.starts_with("\177ELF\2\1")) return failure("it is not 64-bit little-endian ELF");
  return Elf64::create(bytes);
}

/// LLVM reads notes and dynamic tags without making sure that their segment is in the file.
template <class Elf>
Expected<typename Elf::Elf_Phdr_Range> whole_segments(const Elf& elf) {
  KNINJA_ASSIGN(const auto segments, elf.program_headers());
  for (const auto& segment : segments) {
    if (segment.p_filesz > 0) KNINJA_TRY(elf.getSegmentContents(segment).takeError());
  }
  return segments;
}

template <class Elf>
Expected<std::vector<std::string_view>> notes_in(std::string_view bytes, std::string_view owner,
                                                 uint32_t type) {
  constexpr uint64_t kMostBytes = uint64_t{128} << 20;
  KNINJA_ASSIGN(const Elf elf, Elf::create(bytes));
  // Weights come after the section headers, so a file cut short may show it only in a segment.
  KNINJA_ASSIGN(const auto segments, whole_segments(elf));
  KNINJA_ASSIGN(const auto sections, elf.sections());
  std::vector<std::string_view> found;
  uint64_t total = 0;
  const auto add = [&](const auto& header, uint64_t size, uint64_t alignment) -> Error {
    if (alignment == 8) return Error::success();  // LLVM 14 knows only the usual padding, to 4.
    if ((total += size) > kMostBytes) return failure("its notes are too large");
    Error error = Error::success();
    for (const auto note : elf.notes(header, error)) {
      if (std::string_view(note.getName()) != owner || note.getType() != type) continue;
#if LLVM_VERSION_MAJOR < 17
      found.push_back(note.getDescAsStringRef());
#else
      found.push_back(note.getDescAsStringRef(4));
#endif
    }
    return error;
  };
  for (const auto& section : sections) {
    if (section.sh_type != SHT_NOTE) continue;
    KNINJA_ASSIGN(const auto contents, elf.getSectionContents(section));
    KNINJA_TRY(add(section, contents.size(), section.sh_addralign));
  }
  for (const auto& segment : segments) {
    if (sections.empty() && segment.p_type == PT_NOTE)
      KNINJA_TRY(add(segment, segment.p_filesz, segment.p_align));
  }
  return found;
}

}  // namespace

Expected<ElfHeaders> elf_headers(std::string_view bytes) {
  KNINJA_ASSIGN(const Elf64 elf, open_elf(bytes));
  KNINJA_ASSIGN(const auto segments, elf.program_headers());
  KNINJA_ASSIGN(const auto sections, elf.sections());
  KNINJA_ASSIGN(const llvm::StringRef names, elf.getSectionStringTable(sections));
  ElfHeaders headers{std::bit_cast<Elf64_Ehdr>(elf.getHeader())};
  for (const auto& segment : segments)
    headers.segments.push_back(std::bit_cast<Elf64_Phdr>(segment));
  headers.sections.reserve(sections.size());
  for (const auto& section : sections) {
    KNINJA_ASSIGN(const llvm::StringRef name, elf.getSectionName(section, names));
    headers.sections.push_back({std::bit_cast<Elf64_Shdr>(section), name.str()});
  }
  return headers;
}

Expected<std::vector<ObjectFile::Symbol>> elf_symbols(std::string_view bytes, uint32_t type) {
  KNINJA_ASSIGN(const Elf64 elf, open_elf(bytes));
  KNINJA_ASSIGN(const auto sections, elf.sections());
  const Elf64::Elf_Shdr* table = nullptr;
  llvm::ArrayRef<Elf64::Elf_Word> wide_indices;
  for (const auto& section : sections) {
    if (section.sh_type == type) table = &section;
    if (section.sh_type != SHT_SYMTAB_SHNDX) continue;
    KNINJA_ASSIGN(wide_indices, elf.getSHNDXTable(section, sections));
  }
  std::vector<ObjectFile::Symbol> symbols;
  if (table == nullptr) return symbols;
  KNINJA_ASSIGN(const auto listed, elf.symbols(table));
  KNINJA_ASSIGN(const llvm::StringRef names, elf.getStringTableForSymtab(*table, sections));
  for (const auto& symbol : listed) {
    KNINJA_ASSIGN(const llvm::StringRef name, symbol.getName(names));
    KNINJA_ASSIGN(const uint32_t section, elf.getSectionIndex(symbol, listed, wide_indices));
    symbols.push_back({std::bit_cast<Elf64_Sym>(symbol), name.str(), section});
  }
  return symbols;
}

Expected<DynamicStrings> elf_dynamic_strings(std::string_view bytes) {
  KNINJA_ASSIGN(const Elf64 elf, open_elf(bytes));
  KNINJA_TRY(whole_segments(elf).takeError());
  KNINJA_ASSIGN(const auto dynamic, elf.dynamicEntries());
  const auto table = std::ranges::find(dynamic, DT_STRTAB, &Elf64::Elf_Dyn::getTag);
  DynamicStrings strings;
  if (table == dynamic.end()) return strings;
  KNINJA_ASSIGN(const uint8_t* start, elf.toMappedAddr(table->getPtr()));
  const llvm::StringRef texts = llvm::StringRef(bytes).substr(start - elf.base());
  for (const auto& item : dynamic) {
    const int64_t tag = item.getTag();
    if (tag == DT_NULL) break;
    if (tag == DT_SONAME || tag == DT_NEEDED || tag == DT_RUNPATH || tag == DT_RPATH)
      strings.emplace_back(tag, texts.substr(item.getVal()).split('\0').first);
  }
  return strings;
}

Expected<std::vector<std::string_view>> elf_notes(std::string_view bytes, std::string_view owner,
                                                  uint32_t type) {
  return bytes.starts_with("\177ELF\1") ? notes_in<Elf32>(bytes, owner, type)
                                        : notes_in<Elf64>(bytes, owner, type);
}

}  // namespace kninja

// Reads little-endian ELF files of any type, with LLVM Object. Only the tables that are asked for
// are touched, and the texts that come back point into the given bytes.
#pragma once

#include "rules/elf/object_file.h"

namespace kninja {

struct ElfHeaders {
  Elf64_Ehdr file{};
  std::vector<Elf64_Phdr> segments;
  std::vector<ObjectFile::Section> sections;  ///< Only their headers and names.
};

Expected<ElfHeaders> elf_headers(std::string_view bytes);

/// Those of the table of this type, SHT_SYMTAB or SHT_DYNSYM. None if there is no such table.
Expected<std::vector<ObjectFile::Symbol>> elf_symbols(std::string_view bytes, uint32_t type);

/// The soname, needed libraries and run paths, each with its tag.
using DynamicStrings = std::vector<std::pair<int64_t, std::string_view>>;
Expected<DynamicStrings> elf_dynamic_strings(std::string_view bytes);

/// The contents of the notes of this owner and type. Unlike the others, it takes 32-bit files too.
Expected<std::vector<std::string_view>> elf_notes(std::string_view bytes, std::string_view owner,
                                                  uint32_t type);

}  // namespace kninja

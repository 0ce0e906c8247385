#include "rules/package/note_reader.h"

#include <ar.h>

#include "rules/elf/elf_bytes.h"
#include "rules/elf/elf_reader.h"
#include "rules/package/ar_members.h"

namespace kninja {
namespace {

constexpr uint32_t kDescriptionType = 1;

Error damaged() { return failure("it is damaged or cut short"); }

/// As uname spells it.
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

/// The note is written before the link, which can hide symbols.
void correct_exports(std::string_view library, LibraryInfo& info) {
  auto symbols = elf_symbols(library, SHT_DYNSYM);
  if (llvm::errorToBool(symbols.takeError()) || symbols->empty()) return;
  sort_unique(info.exports);
  Strings exports;
  for (const ObjectFile::Symbol& symbol : *symbols) {
    const bool is_weak_c = symbol.binding() == STB_WEAK && !symbol.name.starts_with("_");
    if (symbol.is_defined() && (is_weak_c || std::ranges::binary_search(info.exports, symbol.name)))
      exports.push_back(symbol.name);
  }
  sort_unique(exports);
  info.json["exports"] = json_strings(exports);
  info.exports = std::move(exports);
}

/// Passes over what is not ELF, such as bitcode.
Error read_elf(std::string_view bytes, std::vector<LibraryInfo>& found) {
  if (!bytes.starts_with(ELFMAG)) return Error::success();
  if (bytes.size() < EI_NIDENT) return damaged();
  if (bytes[EI_DATA] != ELFDATA2LSB) return failure("it is not a little-endian ELF file");
  auto notes = elf_notes(bytes, "kninja", kDescriptionType);
  if (llvm::errorToBool(notes.takeError())) return damaged();
  const std::string machine = machine_name(number_at(bytes, offsetof(Elf64_Ehdr, e_machine), 2));
  for (const std::string_view text : *notes) {
    KNINJA_ASSIGN(found.emplace_back(),
                  library_info_from_note(text.substr(0, text.find('\0')), machine));
    if (found.back().kind == "shared") correct_exports(bytes, found.back());
  }
  return Error::success();
}

Error read_archive(std::string_view bytes, std::vector<LibraryInfo>& found) {
  const auto members = ar_members(bytes);
  if (!members) return damaged();
  for (const std::string_view member : *members) KNINJA_TRY(read_elf(member, found));
  return Error::success();
}

}  // namespace

bool starts_like_library(std::string_view start) { return starts_with_any(start, {ELFMAG, ARMAG}); }

Expected<std::vector<LibraryInfo>> read_descriptions(std::string_view bytes) {
  std::vector<LibraryInfo> found;
  KNINJA_TRY(bytes.starts_with(ARMAG) ? read_archive(bytes, found) : read_elf(bytes, found));
  if (found.empty()) return failure("kninja did not build it: it has no .note.kninja section");
  return found;
}

}  // namespace kninja

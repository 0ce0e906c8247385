#include "rules/elf/comparison.h"

#include <optional>

#include "rules/elf/object_file.h"
#include "toolchains/support/text.h"

namespace kninja {
namespace {

bool holds_debug_info(const ObjectFile::Section& section) {
  return starts_with_any(section.name, {".debug_", ".zdebug_"});
}

/// The rest hold indices and offsets, which debug information shifts.
bool stands_alone(const ObjectFile::Section& section) {
  return section.is_loaded() || section.header.sh_type == SHT_PROGBITS;
}

std::optional<Strings> without_debug_info(std::string_view bytes) {
  const auto object = llvm::expectedToOptional(ObjectFile::parse(bytes));
  if (!object || std::ranges::none_of(object->sections, holds_debug_info)) return std::nullopt;
  const auto described = [&](const ObjectFile::Symbol& symbol) {
    return cat(symbol.name, " in ", object->sections[symbol.section].name, " ",
               std::to_string(symbol.header.st_info), " ", std::to_string(symbol.header.st_other),
               " ", std::to_string(symbol.header.st_value), " ",
               std::to_string(symbol.header.st_size));
  };
  Strings parts;
  for (const ObjectFile::Section& section : object->sections) {
    if (holds_debug_info(section) || !stands_alone(section)) continue;
    append(parts,
           {section.name, section.data, std::to_string(section.header.sh_flags),
            std::to_string(section.header.sh_size), std::to_string(section.header.sh_addralign)});
    for (const Elf64_Rela& relocation : section.relocations) {
      parts.push_back(cat(described(object->target(relocation)), " at ",
                          std::to_string(relocation.r_offset), " ",
                          std::to_string(ELF64_R_TYPE(relocation.r_info)), " ",
                          std::to_string(relocation.r_addend)));
    }
  }
  Strings symbols;
  for (const ObjectFile::Symbol& symbol : object->symbols) {
    if (!symbol.is_local()) symbols.push_back(described(symbol));
  }
  std::ranges::sort(symbols);
  append(parts, symbols);
  return parts;
}

}  // namespace

bool same_but_for_debug_info(std::string_view one, std::string_view other) {
  if (one == other) return true;
  const std::optional<Strings> parts = without_debug_info(one);
  return parts && parts == without_debug_info(other);
}

}  // namespace kninja

// A relocatable ELF object that can be read, have its symbols and section names changed, and be
// written again.
#pragma once

#include <elf.h>

#include <string>
#include <vector>

#include "toolchains/support/error.h"

namespace kninja {

/// 64-bit little-endian only. Sections keep their indices.
class ObjectFile {
 public:
  struct Section {
    Elf64_Shdr header{};
    std::string name;
    std::string data;                     ///< Empty for relocation sections.
    std::vector<Elf64_Rela> relocations;  ///< Those that apply to this section.
    uint32_t group = 0;                   ///< Its COMDAT group's section, or 0.

    bool is_loaded() const { return (header.sh_flags & SHF_ALLOC) != 0; }
    bool is_code() const { return (header.sh_flags & SHF_EXECINSTR) != 0; }
    /// Whether the program can change it once it is loaded.
    bool is_mutable() const;
    /// Whether it lists functions that run on load or unload.
    bool lists_initializers() const;
  };

  struct Symbol {
    Elf64_Sym header{};
    std::string name;
    uint32_t section = 0;  ///< 0 if it is undefined, absolute or common.
    uint32_t rank = 0;     ///< Local symbols are written in this order.

    int binding() const { return ELF64_ST_BIND(header.st_info); }
    int type() const { return ELF64_ST_TYPE(header.st_info); }
    bool is_local() const { return binding() == STB_LOCAL; }
    bool is_defined() const { return header.st_shndx != SHN_UNDEF; }
    bool is_strong() const { return binding() == STB_GLOBAL && is_defined(); }
    void make_visible() { header.st_other &= ~0x3; }
    void set_binding(int binding) { header.st_info = ELF64_ST_INFO(binding, type()); }
  };

  static Expected<ObjectFile> parse(std::string_view bytes);
  std::string serialize() const;
  uint16_t machine() const { return header_.e_machine; }

  /// Hides a defined symbol from other objects. Its group stops being one that the linker may
  /// swap for another object's.
  void make_local(size_t symbol);

  /// Marks the sections that `roots` refer to, directly or not, and the roots themselves. A
  /// function counts as referring to its table of exception handlers.
  std::vector<bool> reachable(std::vector<uint32_t> roots) const;

  const Symbol& target(const Elf64_Rela& relocation) const {
    return symbols[ELF64_R_SYM(relocation.r_info)];
  }

  std::vector<Section> sections;
  std::vector<Symbol> symbols;

 private:
  Error read_tables(std::string_view bytes);
  Error read_references();

  Elf64_Ehdr header_{};
  uint32_t symbol_table_ = 0;
};

}  // namespace kninja

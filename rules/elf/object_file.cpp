#include "rules/elf/object_file.h"

#include <llvm/Support/MathExtras.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <numeric>

#include "rules/elf/elf_bytes.h"
#include "rules/elf/elf_reader.h"
#include "toolchains/support/text.h"

namespace kninja {
namespace {

constexpr uint32_t kAddressSignificanceTable = 0x6fff4c03;  // SHT_LLVM_ADDRSIG

Error malformed() { return failure("it is not a 64-bit little-endian ELF object"); }

template <class Relocation>
std::string pack_renumbered(std::vector<Relocation> relocations,
                            const std::vector<uint32_t>& new_index) {
  for (Relocation& relocation : relocations) {
    relocation.r_info =
        ELF64_R_INFO(new_index[ELF64_R_SYM(relocation.r_info)], ELF64_R_TYPE(relocation.r_info));
  }
  return pack(relocations);
}

/// Each function's section, with that of its table of exception handlers. Only the unwind entry
/// joins the two.
std::multimap<uint32_t, uint32_t> handler_tables(const ObjectFile& object) {
  std::multimap<uint32_t, uint32_t> tables;
  for (const ObjectFile::Section& section : object.sections) {
    if (section.name != ".eh_frame") continue;
    std::vector<Elf64_Rela> relocations = section.relocations;
    std::ranges::sort(relocations, {}, &Elf64_Rela::r_offset);
    uint32_t function = 0;
    for (const Elf64_Rela& relocation : relocations) {
      const uint32_t target = object.target(relocation).section;
      if (object.sections[target].is_code()) function = target;
      if (object.sections[target].name.starts_with(".gcc_except_table"))
        tables.emplace(function, target);
    }
  }
  return tables;
}

}  // namespace

bool ObjectFile::Section::is_mutable() const {
  return (header.sh_flags & SHF_WRITE) != 0 && !name.starts_with(".data.rel.ro");
}

bool ObjectFile::Section::lists_initializers() const {
  return starts_with_any(name,
                         {".init_array", ".fini_array", ".preinit_array", ".ctors", ".dtors"});
}

Expected<ObjectFile> ObjectFile::parse(std::string_view bytes) {
  ObjectFile object;
  if (llvm::errorToBool(object.read_tables(bytes))) return malformed();
  KNINJA_TRY(object.read_references());
  return object;
}

Error ObjectFile::read_tables(std::string_view bytes) {
  KNINJA_ASSIGN(ElfHeaders headers, elf_headers(bytes));
  KNINJA_ASSIGN(symbols, elf_symbols(bytes, SHT_SYMTAB));
  header_ = headers.file;
  sections = std::move(headers.sections);
  if (header_.e_type != ET_REL || sections.empty() || sections[0].header.sh_link >= sections.size())
    return malformed();
  for (size_t i = 0; i < sections.size(); ++i) {
    const Elf64_Shdr& header = sections[i].header;
    if (header.sh_type == SHT_NOBITS || header.sh_type == SHT_NULL) continue;
    if (!fits(bytes, header.sh_offset, header.sh_size)) return malformed();
    sections[i].data = bytes.substr(header.sh_offset, header.sh_size);
    if (header.sh_type == SHT_SYMTAB) symbol_table_ = i;
  }
  for (const Symbol& symbol : symbols) {
    if (symbol.section >= sections.size()) return malformed();
  }
  return Error::success();
}

Error ObjectFile::read_references() {
  for (size_t i = 0; i < sections.size(); ++i) {
    Section& section = sections[i];
    if (section.header.sh_type == SHT_RELA) {
      if (section.header.sh_info >= sections.size()) return malformed();
      auto& relocations = sections[section.header.sh_info].relocations;
      relocations = unpack<Elf64_Rela>(std::exchange(section.data, ""));
      for (const Elf64_Rela& relocation : relocations) {
        if (ELF64_R_SYM(relocation.r_info) >= symbols.size()) return malformed();
      }
    } else if (section.header.sh_type == SHT_REL) {
      // Only clang's call graph profile has these, and the program does not load it.
      if (section.header.sh_info >= sections.size() || sections[section.header.sh_info].is_loaded())
        return malformed();
      for (const Elf64_Rel& relocation : unpack<Elf64_Rel>(section.data)) {
        if (ELF64_R_SYM(relocation.r_info) >= symbols.size()) return malformed();
      }
    } else if (section.header.sh_type == SHT_GROUP) {
      const std::vector<uint32_t> words = unpack<uint32_t>(section.data);
      if (words.empty() || section.header.sh_info >= symbols.size()) return malformed();
      for (size_t j = 1; j < words.size(); ++j) {
        if (words[j] >= sections.size()) return malformed();
        if ((words[0] & GRP_COMDAT) != 0) sections[words[j]].group = i;
      }
    }
  }
  return Error::success();
}

void ObjectFile::make_local(size_t symbol) {
  Symbol& changed = symbols[symbol];
  changed.set_binding(STB_LOCAL);
  changed.make_visible();
  if (const uint32_t group = sections[changed.section].group; group != 0) {
    sections[group].data.replace(0, sizeof(uint32_t), sizeof(uint32_t), '\0');
  }
}

std::vector<bool> ObjectFile::reachable(std::vector<uint32_t> roots) const {
  const std::multimap<uint32_t, uint32_t> tables = handler_tables(*this);
  std::vector<bool> reached(sections.size());
  while (!roots.empty()) {
    const uint32_t section = roots.back();
    roots.pop_back();
    if (section == 0 || reached[section]) continue;
    reached[section] = true;
    for (const Elf64_Rela& relocation : sections[section].relocations)
      roots.push_back(target(relocation).section);
    for (auto [table, end] = tables.equal_range(section); table != end; ++table)
      roots.push_back(table->second);
  }
  return reached;
}

std::string ObjectFile::serialize() const {
  // ELF wants local symbols first, so every reference to a symbol is renumbered.
  std::vector<uint32_t> order(symbols.size());
  std::iota(order.begin(), order.end(), 0);
  const auto globals = std::stable_partition(order.begin(), order.end(),
                                             [&](uint32_t i) { return symbols[i].is_local(); });
  std::stable_sort(order.begin(), globals,
                   [&](uint32_t a, uint32_t b) { return symbols[a].rank < symbols[b].rank; });
  const uint32_t string_table = sections[symbol_table_].header.sh_link;
  std::string strings = sections[string_table].data;
  std::vector<uint32_t> new_index(symbols.size());
  std::vector<Elf64_Sym> table;
  std::vector<uint32_t> wide_indices;
  for (const uint32_t old_index : order) {
    const Symbol& symbol = symbols[old_index];
    new_index[old_index] = table.size();
    table.push_back(symbol.header);
    wide_indices.push_back(symbol.header.st_shndx == SHN_XINDEX ? symbol.section : 0);
    if (name_at(strings, symbol.header.st_name) == symbol.name) continue;
    table.back().st_name = strings.size();
    strings.append(symbol.name).push_back('\0');
  }

  const uint32_t name_table =
      header_.e_shstrndx != SHN_XINDEX ? header_.e_shstrndx : sections[0].header.sh_link;
  std::string own_names = sections[name_table].data;
  std::string& names = name_table == string_table ? strings : own_names;
  std::vector<uint32_t> name_offsets;
  for (const Section& section : sections) {
    const bool same = name_at(names, section.header.sh_name) == section.name;
    name_offsets.push_back(same ? section.header.sh_name : names.size());
    if (!same) names.append(section.name).push_back('\0');
  }

  std::string bytes(sizeof(Elf64_Ehdr), '\0');
  const auto align = [&] { bytes.resize(llvm::alignTo(bytes.size(), 8)); };
  std::vector<Elf64_Shdr> headers;
  for (const Section& section : sections) {
    Elf64_Shdr& header = headers.emplace_back(section.header);
    const size_t index = headers.size() - 1;
    header.sh_name = name_offsets[index];
    if (header.sh_type == SHT_NULL) continue;
    align();
    header.sh_offset = bytes.size();
    if (header.sh_type == SHT_NOBITS) continue;
    if (header.sh_type == SHT_SYMTAB) {
      header.sh_info = globals - order.begin();
      bytes += pack(table);
    } else if (header.sh_type == SHT_SYMTAB_SHNDX) {
      bytes += pack(wide_indices);
    } else if (header.sh_type == SHT_RELA) {
      bytes += pack_renumbered(sections[header.sh_info].relocations, new_index);
    } else if (header.sh_type == SHT_REL) {
      bytes += pack_renumbered(unpack<Elf64_Rel>(section.data), new_index);
    } else if (header.sh_type == kAddressSignificanceTable) {
      header.sh_link = 0;  // Tells linkers that its symbol numbers are out of date.
    } else {
      if (header.sh_type == SHT_GROUP) header.sh_info = new_index[header.sh_info];
      bytes += index == string_table ? strings : index == name_table ? names : section.data;
    }
    header.sh_size = bytes.size() - header.sh_offset;
  }
  align();
  Elf64_Ehdr header = header_;
  header.e_shoff = bytes.size();
  std::memcpy(bytes.data(), &header, sizeof(header));
  return bytes + pack(headers);
}

}  // namespace kninja

#include "driver/library/needed.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>

#include <set>

#include "rules/elf/elf_bytes.h"
#include "rules/elf/elf_reader.h"
#include "rules/link/link.h"

namespace kninja::jit {
namespace {

/// Without a version or a hash.
std::string_view library_stem(std::string_view path) {
  const std::string_view file = file_name(path);
  const OutputNames names{"", std::string(file.substr(0, file.rfind('-'))), ".so"};
  return file.substr(0, names.is_hashed(file) ? names.stem.size() : file.find(".so"));
}

bool has_loaded(const std::set<std::string_view>& stems) {
  using Stems = std::set<std::string_view>;
  return ::dl_iterate_phdr(
             [](dl_phdr_info* library, size_t, void* wanted) {
               return static_cast<int>(
                   static_cast<const Stems*>(wanted)->count(library_stem(library->dlpi_name)));
             },
             const_cast<Stems*>(&stems)) != 0;
}

/// A constant is a part of the code that reads it.
bool is_code(const ObjectFile::Symbol& symbol, const std::vector<ObjectFile::Section>& sections) {
  if (!symbol.is_defined() || symbol.section >= sections.size()) return false;
  const ObjectFile::Section& section = sections[symbol.section];
  return (section.header.sh_flags & SHF_WRITE) == 0 || section.name.starts_with(".data.rel.ro");
}

}  // namespace

DynamicNames read_dynamic_names(const std::string& path) {
  const auto mapped = value_of(map_file(open_file(path, O_RDONLY | O_NONBLOCK), path));
  const std::string_view bytes = mapped ? (*mapped)->getBuffer() : "";
  const std::optional<DynamicStrings> strings = value_of(elf_dynamic_strings(bytes));
  if (!strings) return {};
  DynamicNames names{static_cast<uint16_t>(number_at(bytes, offsetof(Elf64_Ehdr, e_machine), 2))};
  for (const auto& [tag, text] : *strings) {
    if (tag == DT_SONAME) names.own = text;
    if (tag == DT_NEEDED)
      names.needed.push_back(
          {std::string(text), static_cast<uint64_t>(text.data() - bytes.data())});
    if (tag != DT_RUNPATH && tag != DT_RPATH) continue;
    const std::string folders = replace_all(text, "${ORIGIN}", "$ORIGIN");
    for (const std::string_view folder : split(folders, ":"))
      names.run_path.push_back(replace_all(folder, "$ORIGIN", parent_path(path)));
  }
  return names;
}

std::vector<uint64_t> taken_from_earlier_build(const std::string& path, const std::string& soname) {
  std::set<std::string_view> stems = {library_stem(path), library_stem(soname)};
  stems.erase("");
  if (!has_loaded(stems)) return {};
  const auto mapped = value_of(map_file(open_file(path, O_RDONLY | O_NONBLOCK), path));
  const std::string_view bytes = mapped ? (*mapped)->getBuffer() : "";
  const auto headers = value_of(elf_headers(bytes));
  const auto symbols = value_of(elf_symbols(bytes, SHT_DYNSYM));
  if (!headers || !symbols || symbols->empty()) return {};
  const auto table = std::ranges::find_if(
      headers->sections,
      [](const ObjectFile::Section& section) { return section.header.sh_type == SHT_DYNSYM; });
  std::vector<uint64_t> places;
  for (size_t i = 0; i < symbols->size(); ++i) {
    const ObjectFile::Symbol& symbol = (*symbols)[i];
    if (!is_code(symbol, headers->sections)) continue;
    Dl_info home{};
    if (::dladdr(::dlsym(RTLD_DEFAULT, symbol.name.c_str()), &home) == 0) continue;
    if (stems.contains(library_stem(home.dli_fname)))
      places.push_back(table->header.sh_offset + i * sizeof(Elf64_Sym) +
                       offsetof(Elf64_Sym, st_other));
  }
  return places;
}

std::string empty_library(uint16_t machine, const Strings& needed) {
  constexpr uint16_t kSegments = 3;
  constexpr uint64_t kSymbols = sizeof(Elf64_Ehdr) + kSegments * sizeof(Elf64_Phdr);
  constexpr uint64_t kDynamic = kSymbols + sizeof(Elf64_Sym);
  constexpr uint64_t kLargestPage = uint64_t{64} << 10;
  std::string strings("\0$ORIGIN\0", 9);
  std::vector<Elf64_Dyn> dynamic = {{DT_RUNPATH, {1}}, {DT_SYMTAB, {kSymbols}}};
  for (const std::string& name : needed) {
    dynamic.push_back({DT_NEEDED, {strings.size()}});
    strings += name + '\0';
  }
  const uint64_t dynamic_size = (dynamic.size() + 3) * sizeof(Elf64_Dyn);
  append(dynamic,
         {{DT_STRTAB, {kDynamic + dynamic_size}}, {DT_STRSZ, {strings.size()}}, {DT_NULL, {0}}});
  const uint64_t size = kDynamic + dynamic_size + strings.size();
  const Elf64_Ehdr header{
      .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
      .e_type = ET_DYN,
      .e_machine = machine,
      .e_version = EV_CURRENT,
      .e_phoff = sizeof(Elf64_Ehdr),
      .e_ehsize = sizeof(Elf64_Ehdr),
      .e_phentsize = sizeof(Elf64_Phdr),
      .e_phnum = kSegments};
  return cat(pack<Elf64_Ehdr>({header}),
             pack<Elf64_Phdr>({{PT_LOAD, PF_R | PF_W, 0, 0, 0, size, size, kLargestPage},
                               {PT_DYNAMIC, PF_R | PF_W, kDynamic, kDynamic, kDynamic, dynamic_size,
                                dynamic_size, alignof(Elf64_Dyn)},
                               {PT_GNU_STACK, PF_R | PF_W}}),
             pack<Elf64_Sym>({Elf64_Sym()}), pack(dynamic), strings);
}

}  // namespace kninja::jit

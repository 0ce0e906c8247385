#include "driver/library/needed.h"

#include <fcntl.h>
#include <unistd.h>

#include "rules/elf/elf_bytes.h"

namespace kninja::jit {
namespace {

/// Shorter than `size` if the file is.
std::string bytes_at(const FileDescriptor& file, uint64_t offset, uint64_t size) {
  constexpr uint64_t kLongest = uint64_t{1} << 20;
  std::string bytes(std::min(size, kLongest), '\0');
  bytes.resize(std::max<ssize_t>(
      ::pread(file.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset)), 0));
  return bytes;
}

std::string string_at(const FileDescriptor& file, uint64_t offset) {
  constexpr uint64_t kLongest = uint64_t{16} << 10;
  const std::string bytes = bytes_at(file, offset, kLongest);
  return bytes.substr(0, bytes.find('\0'));
}

}  // namespace

DynamicNames read_dynamic_names(const std::string& path) {
  const FileDescriptor file = open_file(path, O_RDONLY | O_NONBLOCK);
  const std::optional<Elf64_Ehdr> header = elf_header(bytes_at(file, 0, sizeof(Elf64_Ehdr)));
  if (!header) return {};
  const auto segments =
      unpack<Elf64_Phdr>(bytes_at(file, header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr)));
  const auto dynamic = std::ranges::find(segments, Elf64_Word{PT_DYNAMIC}, &Elf64_Phdr::p_type);
  if (dynamic == segments.end()) return {};
  const auto entries = unpack<Elf64_Dyn>(bytes_at(file, dynamic->p_offset, dynamic->p_filesz));
  const auto table = std::ranges::find(entries, Elf64_Sxword{DT_STRTAB}, &Elf64_Dyn::d_tag);
  if (table == entries.end()) return {};
  const auto holder = std::ranges::find_if(segments, [&](const Elf64_Phdr& segment) {
    return segment.p_type == PT_LOAD && table->d_un.d_ptr - segment.p_vaddr < segment.p_filesz;
  });
  if (holder == segments.end()) return {};

  DynamicNames names{header->e_machine};
  for (const Elf64_Dyn& entry : entries) {
    const uint64_t at = table->d_un.d_ptr - holder->p_vaddr + holder->p_offset + entry.d_un.d_val;
    if (entry.d_tag == DT_NULL) break;
    if (entry.d_tag == DT_SONAME) names.own = string_at(file, at);
    if (entry.d_tag == DT_NEEDED) names.needed.push_back({string_at(file, at), at});
    if (entry.d_tag != DT_RUNPATH && entry.d_tag != DT_RPATH) continue;
    const std::string folders = replace_all(string_at(file, at), "${ORIGIN}", "$ORIGIN");
    for (const std::string_view folder : split(folders, ":"))
      names.run_path.push_back(replace_all(folder, "$ORIGIN", parent_path(path)));
  }
  return names;
}

std::string empty_library(uint16_t machine, const Strings& needed) {
  constexpr uint16_t kSegments = 3;
  constexpr uint64_t kSymbols = sizeof(Elf64_Ehdr) + kSegments * sizeof(Elf64_Phdr);
  constexpr uint64_t kDynamic = kSymbols + sizeof(Elf64_Sym);
  constexpr uint64_t kLargestPage = uint64_t{64} << 10;
  std::string strings("\0$ORIGIN\0", 9);
  std::vector<Elf64_Dyn> entries = {{DT_RUNPATH, {1}}, {DT_SYMTAB, {kSymbols}}};
  for (const std::string& name : needed) {
    entries.push_back({DT_NEEDED, {strings.size()}});
    strings += name + '\0';
  }
  const uint64_t dynamic_size = (entries.size() + 3) * sizeof(Elf64_Dyn);
  append(entries,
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
             pack<Elf64_Sym>({Elf64_Sym()}), pack(entries), strings);
}

}  // namespace kninja::jit

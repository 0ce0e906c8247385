#include "rules/constants/segments.h"

#include "rules/constants/embed.h"
#include "rules/object/elf_bytes.h"

namespace kninja {
namespace {

/// The largest page size in common use, so that the file maps on any machine.
constexpr uint64_t kPage = 65536;

Error cannot_place(std::string_view why) {
  return failure(cat("cannot place the constants: ", why, "; try 'placement: side'"));
}

void add_extents(const Layout& layout, uint64_t start, Assembly& assembly) {
  for (const Tensor* tensor : layout.stored)
    assembly.extents.push_back({tensor, start + layout.offsets.at(tensor)});
}

/// Loaders want PT_LOAD entries in the order of their addresses.
Error add_load(std::vector<Elf64_Phdr>& segments, const Elf64_Phdr& load) {
  auto spare = segments.end();
  for (auto it = segments.begin(); it != segments.end(); ++it) {
    if (it->p_type == PT_NOTE && (spare == segments.end() || it->p_align > spare->p_align))
      spare = it;
    if (it->p_type == PT_LOAD && it->p_vaddr + it->p_memsz + kPage > load.p_vaddr)
      return cannot_place("the rest of the library is in their way");
  }
  if (spare == segments.end()) return cannot_place("the linker left no note segment to take");
  segments.erase(spare);
  const auto last = std::find_if(segments.rbegin(), segments.rend(), [](const Elf64_Phdr& segment) {
    return segment.p_type == PT_LOAD;
  });
  segments.insert(last.base(), load);
  return Error::success();
}

}  // namespace

std::string spare_note_assembly() {
  return ".section .note.kninja.spare,\"a\",%note\n.balign 8\n.long 4,0,0\n.asciz \"pad\"\n";
}

bool has_segments(LibraryKind kind, const Constants& constants) {
  return (kind == LibraryKind::Shared || kind == LibraryKind::Executable) &&
         (is_segment(lay_out(constants, Area::ReadOnly)) ||
          is_segment(lay_out(constants, Area::Writable)));
}

Expected<Assembly> place_segments(std::string linked, const Constants& constants) {
  const std::optional<Elf64_Ehdr> header = elf_header(linked);
  if (!header || !fits(linked, header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr)) ||
      !fits(linked, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr)) ||
      header->e_shstrndx >= header->e_shnum) {
    return cannot_place("the library is not a 64-bit little-endian ELF file");
  }
  const std::string_view bytes = linked;
  auto segments =
      unpack<Elf64_Phdr>(bytes.substr(header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr)));
  auto sections =
      unpack<Elf64_Shdr>(bytes.substr(header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr)));
  const std::string names(
      bytes.substr(std::min<uint64_t>(sections[header->e_shstrndx].sh_offset, bytes.size()),
                   sections[header->e_shstrndx].sh_size));

  Assembly assembly{.size = linked.size()};
  for (const Area area : {Area::ReadOnly, Area::Writable}) {
    const Layout layout = lay_out(constants, area);
    const auto section = std::ranges::find_if(sections, [&](const Elf64_Shdr& s) {
      return name_at(names, s.sh_name) == placeholder_section(area);
    });
    // Garbage collection drops a placeholder that nothing uses.
    if (!is_segment(layout) || section == sections.end()) continue;
    const bool writable = area == Area::Writable;
    section->sh_type = SHT_PROGBITS;
    section->sh_flags = SHF_ALLOC | (writable ? SHF_WRITE : 0);
    section->sh_addr += segment_distance(constants, area);
    section->sh_offset = round_up(assembly.size, kPage) + section->sh_addr % kPage;
    section->sh_size = layout.size + 1;  // "_end" is an address within it.
    KNINJA_TRY(add_load(segments, {PT_LOAD, static_cast<Elf64_Word>(PF_R | (writable ? PF_W : 0)),
                                   section->sh_offset, section->sh_addr, section->sh_addr,
                                   section->sh_size, section->sh_size, kPage}));
    add_extents(layout, section->sh_offset, assembly);
    assembly.size = section->sh_offset + section->sh_size;
  }
  linked.replace(header->e_phoff, segments.size() * sizeof(Elf64_Phdr), pack(segments));
  linked.replace(header->e_shoff, sections.size() * sizeof(Elf64_Shdr), pack(sections));
  assembly.head = std::move(linked);
  return assembly;
}

Assembly side_file_assembly(const Constants& constants) {
  SideFile file = side_file(constants);
  Assembly assembly{std::move(file.head), {}, file.layout.size};
  add_extents(file.layout, 0, assembly);
  return assembly;
}

}  // namespace kninja

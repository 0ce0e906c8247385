#include "rules/constants/segments.h"

#include <set>

#include "rules/constants/embed.h"
#include "rules/elf/elf_bytes.h"
#include "rules/elf/elf_reader.h"

namespace kninja {
namespace {

constexpr std::string_view kSpareNote = ".kninja.spare";
constexpr uint64_t kSideVersion = 1;
constexpr size_t kSideHeadSize = 96;

Error cannot_place(std::string_view why) {
  return failure(cat("cannot place the constants: ", why, "; try 'placement: side'"));
}

void add_extents(const Layout& layout, uint64_t start, Assembly& assembly) {
  for (const Tensor* tensor : layout.stored)
    assembly.extents.push_back({tensor, start + layout.offsets.at(tensor)});
}

/// Loaders want PT_LOAD headers in the order of their addresses.
Error add_load(std::vector<Elf64_Phdr>& segments, const Elf64_Shdr& note, const Elf64_Phdr& load) {
  for (const Elf64_Phdr& segment : segments) {
    if (segment.p_type == PT_LOAD &&
        segment.p_vaddr + segment.p_memsz + kLargestPage > load.p_vaddr) {
      return cannot_place("the rest of the library is in their way");
    }
  }
  const auto spare = std::ranges::find_if(segments, [&](const Elf64_Phdr& segment) {
    return segment.p_type == PT_NOTE && note.sh_offset - segment.p_offset < segment.p_filesz;
  });
  if (spare == segments.end()) return cannot_place("the linker left no note segment to take");
  segments.erase(spare);
  const auto last = std::find_if(segments.rbegin(), segments.rend(), [](const Elf64_Phdr& segment) {
    return segment.p_type == PT_LOAD;
  });
  segments.insert(last.base(), load);
  return Error::success();
}

}  // namespace

std::string spare_note_assembly(std::string_view linker) {
  // GNU ld and lld start a new PT_NOTE where the alignment changes, and mold where the flags do.
  return cat(".section ", kSpareNote, contains(linker, "mold") ? ",\"aw\"" : ",\"a\"",
             ",%note\n.balign 8\n.long 4,0,0\n.asciz \"pad\"\n");
}

bool keep_loads_from_got(ObjectFile& object, const Constants& constants) {
  std::set<std::string> far;
  for (const Tensor& tensor : constants.tensors)
    far.insert({tensor.symbol + "_start", tensor.symbol + "_end"});
  bool changed = false;
  for (ObjectFile::Section& section : object.sections) {
    for (Elf64_Rela& relocation : section.relocations) {
      const uint32_t type = ELF64_R_TYPE(relocation.r_info);
      if ((type != R_X86_64_GOTPCRELX && type != R_X86_64_REX_GOTPCRELX) ||
          !far.contains(object.target(relocation).name))
        continue;
      relocation.r_info = ELF64_R_INFO(ELF64_R_SYM(relocation.r_info), R_X86_64_GOTPCREL);
      changed = true;
    }
  }
  return changed;
}

bool has_segments(LibraryKind kind, const Constants& constants) {
  return is_linked(kind) && (is_segment(lay_out(constants, Area::ReadOnly)) ||
                             is_segment(lay_out(constants, Area::Writable)));
}

Expected<Assembly> place_segments(std::string linked, const Constants& constants) {
  Expected<ElfHeaders> headers = elf_headers(linked);
  if (llvm::errorToBool(headers.takeError()))
    return cannot_place("the library is not a 64-bit little-endian ELF file");
  auto& [file, segments, sections] = *headers;
  const auto placeholder =
      std::ranges::find(sections, kPlaceholderSection, &ObjectFile::Section::name);
  const auto note = std::ranges::find(sections, kSpareNote, &ObjectFile::Section::name);
  // Garbage collection drops a placeholder that nothing uses.
  if (placeholder == sections.end()) return Assembly{linked, {}, linked.size()};
  if (note == sections.end()) return cannot_place("the linker dropped a note that they need");

  Elf64_Shdr& section = placeholder->header;
  const uint64_t first = segment_distance(constants, Area::ReadOnly);
  section.sh_type = SHT_PROGBITS;
  section.sh_flags = SHF_ALLOC;
  section.sh_addr += first;
  section.sh_offset = llvm::alignTo(linked.size(), kLargestPage) + section.sh_addr % kLargestPage;
  Assembly assembly;
  for (const Area area : {Area::ReadOnly, Area::Writable}) {
    const Layout layout = lay_out(constants, area);
    if (!is_segment(layout)) continue;
    const uint64_t start = segment_distance(constants, area) - first;
    add_extents(layout, section.sh_offset + start, assembly);
    section.sh_size = start + layout.size + 1;  // "_end" is an address within it.
  }
  assembly.size = section.sh_offset + section.sh_size;
  KNINJA_TRY(add_load(segments, note->header,
                      {PT_LOAD, PF_R, section.sh_offset, section.sh_addr, section.sh_addr,
                       section.sh_size, section.sh_size, kLargestPage}));
  linked.replace(file.e_phoff, segments.size() * sizeof(Elf64_Phdr), pack(segments));
  linked.replace(file.e_shoff + (placeholder - sections.begin()) * sizeof(section), sizeof(section),
                 pack<Elf64_Shdr>({section}));
  assembly.head = std::move(linked);
  return assembly;
}

Assembly side_file_assembly(const Constants& constants) {
  const size_t count = std::ranges::count(constants.tensors, true, &Tensor::side);
  const Layout layout = lay_out(constants, Area::Side, kSideHeadSize + sizeof(uint64_t) * count);
  Assembly assembly{cat("KNINJAW\n", pack<uint64_t>({kSideVersion, layout.size, count}),
                        constants.side_signature),
                    {},
                    layout.size};
  for (const Tensor& tensor : constants.tensors) {
    if (tensor.side) assembly.head += pack<uint64_t>({layout.offsets.at(&tensor)});
  }
  add_extents(layout, 0, assembly);
  return assembly;
}

}  // namespace kninja

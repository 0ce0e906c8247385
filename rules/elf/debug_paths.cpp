#include "rules/elf/debug_paths.h"

#include "rules/elf/compressed.h"
#include "rules/elf/elf_bytes.h"
#include "toolchains/support/text.h"

namespace kninja {
namespace {

bool make_uncompressed(ObjectFile::Section& section) {
  if ((section.header.sh_flags & SHF_COMPRESSED) == 0) return true;
  if (section.data.size() < sizeof(Elf64_Chdr)) return false;
  const std::string_view data = section.data;
  const Elf64_Chdr header = unpack<Elf64_Chdr>(data.substr(0, sizeof(Elf64_Chdr)))[0];
  const auto expand = header.ch_type == ELFCOMPRESS_ZLIB ? from_zlib : from_zstd;
  std::optional<std::string> text = expand(data.substr(sizeof(header)), header.ch_size);
  if (!text) return false;
  section.data = std::move(*text);
  section.header.sh_flags &= ~uint64_t{SHF_COMPRESSED};
  section.header.sh_addralign = header.ch_addralign;
  return true;
}

std::optional<std::string> new_path(std::string_view path, const DebugPaths& paths) {
  const size_t length = path.starts_with(kDebugRoot) ? kDebugRoot.size() : path.size();
  const auto found = paths.find(path.substr(0, length));
  if (found == paths.end()) return std::nullopt;
  return cat(found->second, path.substr(length));
}

/// The new strings go at the table's end, and every reference to an old one is led there.
bool replace_in_table(ObjectFile& object, size_t table, const DebugPaths& paths) {
  std::string& strings = object.sections[table].data;
  std::map<uint64_t, uint64_t> moved;
  for (size_t at = 0, end = strings.size(); at < end;) {
    const size_t size = name_at(strings, at).size();
    if (const auto path = new_path(name_at(strings, at), paths)) {
      moved[at] = strings.size();
      strings.append(*path).push_back('\0');
    }
    at += size + 1;
  }
  for (ObjectFile::Section& section : object.sections) {
    for (Elf64_Rela& relocation : section.relocations) {
      const ObjectFile::Symbol& target = object.target(relocation);
      if (target.section == table && target.type() == STT_SECTION &&
          moved.contains(relocation.r_addend))
        relocation.r_addend = static_cast<int64_t>(moved[relocation.r_addend]);
    }
  }
  for (ObjectFile::Symbol& label : object.symbols) {
    if (label.section == table && label.type() != STT_SECTION &&
        moved.contains(label.header.st_value))
      label.header.st_value = moved[label.header.st_value];
  }
  return !moved.empty();
}

}  // namespace

bool replace_debug_paths(ObjectFile& object, const DebugPaths& paths) {
  bool changed = false;
  for (size_t i = 0; i < object.sections.size(); ++i) {
    ObjectFile::Section& section = object.sections[i];
    if (is_one_of(section.name, {".debug_str", ".debug_line_str"}) && make_uncompressed(section))
      changed |= replace_in_table(object, i, paths);
  }
  return changed;
}

}  // namespace kninja

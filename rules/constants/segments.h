// Gives large constants a segment of their own in a file that is already linked.
//
// The link saw a one-byte placeholder section, and symbols that point far beyond it. So every
// address and relocation is final, and only two headers change: the section's, which moves to where
// the symbols point, and that of a PT_NOTE segment, which becomes the PT_LOAD. No linker script is
// needed, which mold could not read.
#pragma once

#include "rules/constants/constants.h"
#include "rules/elf/object_file.h"

namespace kninja {

/// Assembly for a note that gets a program header of its own, there to be taken.
std::string spare_note_assembly(std::string_view linker);

/// mold turns a load from the GOT into a 32-bit offset even when told not to, and even where that
/// cannot reach. Marks an object's references to the constants as not to be changed. Returns
/// whether it has any.
bool keep_loads_from_got(ObjectFile& object, const Constants& constants);

/// A tensor's place in a file.
struct Extent {
  const Tensor* tensor = nullptr;
  uint64_t offset = 0;
};

/// A file that is a head, then tensors with zeros between them.
struct Assembly {
  std::string head;
  std::vector<Extent> extents;
  uint64_t size = 0;
};

/// Whether a library of this kind gets any.
bool has_segments(LibraryKind kind, const Constants& constants);

/// `linked` was made with `has_segments`.
Expected<Assembly> place_segments(std::string linked, const Constants& constants);

Assembly side_file_assembly(const Constants& constants);

}  // namespace kninja

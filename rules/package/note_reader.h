// Finds a library's description in an ELF file or a static archive, touching headers and little
// else.
#pragma once

#include "rules/package/library_info.h"

namespace kninja {

/// Whether a file that starts so is an ELF file or a static archive.
bool starts_like_library(std::string_view start);

/// A program or library that has static kninja libraries linked in holds their descriptions too.
/// They come in the order of the link, so its own, if kninja built it, is the first.
Expected<std::vector<LibraryInfo>> read_descriptions(std::string_view bytes);

}  // namespace kninja

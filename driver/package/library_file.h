// Reads what a library on disk says of itself, without loading it.
#pragma once

#include "rules/package/library_info.h"

namespace kninja {

/// By its first bytes. An error if it is no file, or cannot be read.
Expected<bool> is_library_file(const std::string& path);

/// As read_descriptions().
Expected<std::vector<LibraryInfo>> read_library_file(const std::string& path);

}  // namespace kninja

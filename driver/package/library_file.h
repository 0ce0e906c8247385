// Reads what a library on disk says of itself, without loading it.
#pragma once

#include "rules/package/library_info.h"

namespace kninja {

/// By its first bytes. An error if it is no file, or cannot be read.
/// A device-only library is a folder. It and each file in it stand for that library.
Expected<bool> is_library_file(const std::string& path);

/// As read_descriptions().
Expected<std::vector<LibraryInfo>> read_library_file(const std::string& path);

}  // namespace kninja

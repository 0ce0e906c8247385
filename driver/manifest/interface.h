// What a library shows to its users: `version`, `soversion`, `header` and `public`.
#pragma once

#include "driver/manifest/options.h"

namespace kninja::manifest {

/// Fills in those parts of `spec`, whose kind is set. `for_users` gets only the library's own.
Error read_interface(const Reader& reader, const Node& body, const std::string& build_dir,
                     LibrarySpec& spec);

/// Adds what `linked` pass on to the library's own, and gives all of that to its kernels. Returns
/// the memory that this took.
size_t inherit_interfaces(LibrarySpec& library, const std::vector<const LibrarySpec*>& linked);

}  // namespace kninja::manifest

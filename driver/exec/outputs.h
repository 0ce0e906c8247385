// A library's files in the build directory: the hashed file, its stable link, and the header.
#pragma once

#include "driver/exec/job.h"

namespace kninja {

/// Absolute.
std::string hashed_path(const LinkJob& job, const Digest& digest);
mode_t output_mode(LibraryKind kind);

/// Makes the hashed file, which is there already, the current one: writes the header, moves the
/// link, and removes all older builds but the last.
Error make_current(const LinkJob& job, const Digest& digest,
                   const std::vector<const Record*>& members);

/// Removes every output of a library that the manifest no longer has.
void remove_outputs(const std::string& build_dir, const std::string& library, LibraryKind kind,
                    bool with_header);

}  // namespace kninja

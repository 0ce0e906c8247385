// A library's files in the build directory: the hashed file, its stable link, the header and the
// side file.
#pragma once

#include "driver/job/job.h"

namespace kninja {

/// By name. A device-only library is stored as this, encoded.
using DeviceFiles = std::map<std::string, std::string>;

/// Where the linker's output is to be had from.
struct LinkedFile {
  Digest digest;
  /// Copies it to a path, with a mode. False if it is missing or damaged.
  std::function<Expected<bool>(const std::string&, mode_t)> copy_to;
  const std::string& declarations;  ///< For its header.
};

/// Makes the library's hashed file unless it is there and whole, with large constants added, and
/// makes it the current one: writes the header and the side file, moves the links, and removes all
/// older builds but the last. Nothing if the linker's output was needed and could not be had.
Expected<std::optional<LibraryResult>> put_in_place(const LinkJob& job, const LinkedFile& linked,
                                                    const std::vector<const Record*>& members,
                                                    DigestCache& digests);

/// Whether there is a header that kninja did not generate.
bool is_users_header(const std::string& path);

/// Writes the library at `linked` to `path`, with its large constants.
Error add_segments(const LinkJob& job, const std::string& linked, const std::string& path,
                   mode_t mode);

/// The library's digest: that of its bytes, unless constants are added after the link.
Digest library_digest(const LinkJob& job, const Digest& linked);

/// Removes every output of a library that the manifest no longer has.
void remove_outputs(const std::string& build_dir, const std::string& library, LibraryKind kind,
                    bool with_header);

}  // namespace kninja

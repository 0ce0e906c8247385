// What a wrapper around a compiler depends on, going by the files that it used while it was probed.
#pragma once

#include "driver/base/files.h"
#include "driver/base/watch.h"

namespace kninja {

bool is_script(const std::string& program);
/// Distributions put nvcc on PATH as a script whose one command is `exec /some/nvcc "$@"`. Such a
/// script reads and adds nothing. Returns that nvcc, or `program` for anything else.
std::string program_behind(const std::string& program);
/// Whether it is the hipcc script that comes with ROCm.
bool is_amds_script(const std::string& program);

/// Paths that a wrapper looked at and did not read. They are in no key, but a change to one may
/// send the wrapper another way, so it is then probed again.
struct TriedPaths {
  std::map<std::string, Stamp> stamps;
  Environment links;  ///< Where those of them that are links point.

  static TriedPaths of(const FileUses& uses);
  bool are_unchanged() const;

  KNINJA_FIELDS(stamps, links)
};

/// For each name that may be a variable's, a script among `files` that mentions it. An
/// interpreter's own modules, and the scripts that come with a toolchain, do not count.
Environment names_in_scripts(const Strings& files);

}  // namespace kninja

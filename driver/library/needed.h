// The libraries that a shared library asks the loader for, read without the rest of its file.
#pragma once

#include "driver/base/files.h"

namespace kninja::jit {

struct NeededName {
  std::string name;
  uint64_t offset = 0;  ///< Of the name, in the file.
};

struct DynamicNames {
  uint16_t machine = 0;
  std::string own;  ///< Its soname.
  std::vector<NeededName> needed;
  Strings run_path;  ///< With $ORIGIN written out.
};

/// Empty for a file that is no 64-bit shared library, which is for the loader to report.
DynamicNames read_dynamic_names(const std::string& path);

/// The places in the file of the visibility of each function and constant that the loader would
/// take from an earlier build of the same library, which the process has in its global scope.
std::vector<uint64_t> taken_from_earlier_build(const std::string& path, const std::string& soname);

/// A shared library with nothing in it, which needs these libraries from its own folder.
std::string empty_library(uint16_t machine, const Strings& needed);

}  // namespace kninja::jit

// Which absolute paths are spelled from the project's root, so that a moved tree gives the same
// commands and keys.
#pragma once

#include "toolchains/support/text.h"

namespace kninja {

struct Roots {
  std::string root;  ///< Absolute, without symbolic links. Compilers run there.
  /// The spellings of KNINJA_BASE_DIR, a folder that holds `root`. The first has no symbolic links.
  Strings bases;

  /// "./include" or "../include" for a path under one of those folders. Any other stays as it is.
  std::string relative(std::string_view path) const;
};

}  // namespace kninja

// Reads KNINJA_BASE_DIR for a project.
#pragma once

#include "rules/spec/roots.h"
#include "toolchains/support/toolchain.h"

namespace kninja {

/// `root` is absolute and has no symbolic links. A base that does not hold it is left out, since
/// the way from one to the other would still depend on where they lie.
Roots find_roots(const std::string& root, const Environment& environment);

/// `environment`, with the folders of CPATH and its kin spelled from the root.
Environment with_search_paths_from(const std::string& root, Environment environment);

}  // namespace kninja

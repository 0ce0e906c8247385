// Finds the files that a pattern names.
#pragma once

#include <string>
#include <string_view>

#include "toolchains/support/error.h"
#include "toolchains/support/text.h"

namespace kninja::manifest {

/// Whether the text has a '*', a '?' or a "[...]".
bool is_glob(std::string_view text);

/// The files that match `pattern`, which is absolute or starts from `root`, spelt the same way and
/// sorted bytewise. "**" stands for any number of folders.
///
/// - A component that exists as it is written is no pattern, and `root` never is one.
/// - Wildcards skip names that start with '.', and other build directories: folders that hold a
///   ".kninja" folder or a CMakeCache.txt. Nothing matches below `build_dir`, unless the pattern
///   starts inside it.
/// - Links to folders are followed unless they loop, and a folder with two names is read once.
Expected<Strings> expand_glob(const std::string& root, std::string_view pattern,
                              const std::string& build_dir);

}  // namespace kninja::manifest

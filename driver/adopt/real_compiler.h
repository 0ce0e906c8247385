// Finds the compiler that a call means, behind links and other launchers.
#pragma once

#include "toolchains/flags/option.h"
#include "toolchains/support/toolchain.h"

namespace kninja {

/// Whether it is ccache, also under another name.
bool is_ccache(const std::string& path);

/// `argv` with the path of a real compiler first. A compiler cache that stands in front of it, or
/// under its name on PATH, is left out: its result could be stale, and kninja would then store
/// that. ccache stays if its settings choose the compiler, and the call is then not cached.
Expected<Strings> with_real_compiler(Strings argv, const Environment& environment);

/// Going by the program's name, and by that of the file that it leads to.
Dialect dialect_by_name(const std::string& compiler);

}  // namespace kninja

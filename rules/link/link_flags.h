// What a link's flags have the linker read and write.
#pragma once

#include "rules/compile/compile.h"

namespace kninja {

/// Kernels and static libraries each bring their flags. A linker cannot take the same object,
/// script or whole archive twice, so only the first mention of each stays.
Strings without_repeated_inputs(const Strings& flags);

/// The files besides its output that the linker is told to write, such as a map.
Strings linker_side_files(const Command& link);

/// Whether the code then counts what it does, and needs its compiler's runtime to write the counts.
bool asks_for_counts(const Argument& argument);

/// Where that runtime may be. It lies beside the compiler's own headers.
Strings places_of_counts_runtime(const Toolchain& toolchain);

/// `flags` with these runtimes in place of the options that have the link's driver add its own.
Strings with_counts_runtimes(const Strings& flags, const Strings& runtimes);

}  // namespace kninja

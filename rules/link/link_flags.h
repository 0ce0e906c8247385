// What a link's flags have the linker read and write.
#pragma once

#include "rules/compile/compile.h"

namespace kninja {

/// Kernels and static libraries each bring their flags. A linker cannot take the same object,
/// script or whole archive twice, so only the first mention of each stays.
Strings without_repeated_inputs(const Strings& flags);

/// The values that the linker gets for these options, which are named without dashes.
Strings linker_option_values(const Command& link, Words names);

/// Whether the flags say how a shared library's references to its own symbols are bound.
bool chooses_binding(const Command& link);

/// For a link that runs elsewhere. `exists` says whether a word, taken from `root`, names a file or
/// a folder.
Strings with_absolute_inputs(const Strings& flags, const std::string& root,
                             const std::function<bool(const std::string&)>& exists);

/// The files besides its output that the linker is told to write, such as a map.
Strings linker_side_files(const Command& link);

/// Whether the code then counts what it does, and needs its compiler's runtime to write the counts.
bool asks_for_counts(const Argument& argument);

/// Where that runtime may be. It lies beside the compiler's own headers.
Strings places_of_counts_runtime(const Toolchain& toolchain);

/// `flags` with these runtimes in place of the options that have the link's driver add its own.
Strings with_counts_runtimes(const Strings& flags, const Strings& runtimes);

}  // namespace kninja

// The names that a library's link gives: its soname, its header, and the paths for debuggers.
#pragma once

#include "driver/plan/actions.h"

namespace kninja {

/// Puts them into the job's setup, which has its flags, and into its key.
void add_names(const LibrarySpec& library, PlannedLibrary& planned,
               const std::vector<PlannedKernel>& kernels, const std::vector<CompileJob>& setups);

}  // namespace kninja

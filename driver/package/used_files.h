// What a project's kernels and links read that a toolchain does not bring along.
#pragma once

#include "driver/plan/planner.h"

namespace kninja {

/// The setup, with what the compiler got from $CC or from its environment turned into flags.
CompileSetup self_contained_setup(const CompileJob& job);

/// The files that a cached kernel read besides its source, as its compiler named them. An error if
/// one is reached in a way that cannot move to another folder.
Expected<Strings> files_of_kernel(const Store& store, const CompileJob& job, const Kernel& kernel,
                                  const Record& record);

/// The files that a job's flags name.
Strings files_named_in(const KeyParts& parts);

/// The libraries that `flags` find through a -L folder of the project's own, by that folder.
std::map<std::string, Strings> libraries_found_in(const std::string& root, const Strings& flags);

}  // namespace kninja

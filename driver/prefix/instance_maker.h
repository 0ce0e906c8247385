// The two further runs of g++ that a prefix with template instances takes.
#pragma once

#include <functional>

#include "driver/base/process.h"
#include "rules/prefix/instances.h"

namespace kninja {

/// Runs the compiler with the prefix's flags, and then these.
using RunCompiler = std::function<Expected<ProcessResult>(const Strings&)>;

/// Builds the plug-in in `scratch`, and returns the flag that loads it. `compiler` has no flags.
Expected<std::string> build_instantiator(Process compiler, const std::string& scratch);

/// Parses the text once more, with decoys behind it. Nothing if the compiler did not play along.
Expected<std::optional<TakenNames>> find_taken_names(const RunCompiler& run,
                                                     const std::string& text_path,
                                                     const std::string& scratch);

}  // namespace kninja

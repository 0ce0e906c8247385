// Compilers that are Python packages: Triton, and Halide's bindings.
#pragma once

#include "toolchains/support/toolchain.h"

namespace kninja {

/// Imports nothing of the package. The command is the interpreter itself, not a launcher for it;
/// the files are that and all of the package that shapes its output.
Expected<Toolchain> probe_python(const ToolRequest& request, Prober& prober);

/// The folder of an installed package, or "" if it or the interpreter is missing.
std::string python_package_dir(const std::string& python, const std::string& package,
                               Prober& prober);

}  // namespace kninja

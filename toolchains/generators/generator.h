// Describes how a generator is installed, and probes those that are Python packages.
#pragma once

#include "toolchains/support/toolchain.h"

namespace kninja {

/// Libraries such as CUTLASS are described in the same way.
struct Package {
  const char* name = "";  ///< As a manifest spells it.
  const char* title = "";
  const char* python_package = "";
  const char* python_condition = "";  ///< Follows that name where a message says it is missing.
  Words output_variables;             ///< Those of the environment that change what it generates.

  // The rest is for a package that C++ includes.
  Words home_variables;  ///< May name its folder. The strongest is first.
  const char* in_python_package = "";
  const char* header = "";  ///< From its include folder.
  Words more_includes;
  std::string_view library;  ///< How the name of its shared library starts, if it has one.
  std::string_view plugins;  ///< Likewise, for those that this library loads.
  const char* advice = "";   ///< How to install it.
};

/// An empty one for a language that is no generator's.
const Package& generator_package(Language language);

/// Imports nothing of the package. The command is the interpreter itself, not a launcher for it;
/// the files are that and all of the package that shapes its output.
Expected<Toolchain> probe_python(const ToolRequest& request, Prober& prober);

/// The folder of an installed package, or "" if it or the interpreter is missing.
std::string python_package_dir(const std::string& python, const std::string& package,
                               Prober& prober);

}  // namespace kninja

// The files through which rules/embedded/files/worker.py is given a batch, and reports on it.
#pragma once

#include "rules/compile/compile.h"

namespace kninja {

/// By name: the worker's modules, the sources, and "job.json". The kernel at index i gets the
/// folder "i" beside them. Variants of one source must be next to each other.
Expected<std::map<std::string, std::string>> python_job_files(
    const CompileSetup& setup, const std::vector<const Kernel*>& kernels, double time_limit);

Strings python_job_command(const CompileSetup& setup, const std::string& folder);

struct PythonInputs {
  Strings paths;  ///< Each was read, or would have been if it were there.
  Strings found;  ///< Those of them that were there, and not of the generator's making.
  std::string refusal;
};

Expected<PythonInputs> parse_python_inputs(std::string_view json);

}  // namespace kninja

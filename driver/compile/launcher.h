// KNINJA_LAUNCHER: distcc, icecream or sccache, put before a compile of preprocessed text.
#pragma once

#include "driver/base/process.h"
#include "driver/job/job.h"

namespace kninja {

/// Sets the context's launcher if the environment names one, and raises its `jobs` to match.
Error add_launcher(const Environment& environment, JobContext& context);

bool uses_launcher(const CompileJob& job);
/// For the file of preprocessed text.
std::string launched_suffix(const CompileJob& job);

/// The launcher also gets its own variables from this process, since they may hold credentials.
Expected<ProcessResult> launch(const JobContext& context, const Strings& compile,
                               const std::string& scratch);

/// For an object whose mark is not that of the local compiler, or a run that made none.
std::string launcher_warning(const JobContext& context, const ProcessResult& run,
                             const std::string& mark, const std::string& expected);

}  // namespace kninja

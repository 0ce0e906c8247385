// A compile edge: claims its kernels, looks again, and compiles what is still missing.
#pragma once

#include "driver/job/job.h"
#include "driver/schedule/outer_build.h"

namespace kninja {

/// Makes the objects of those actions of a job whose sources are generators.
using Generate = Error (*)(const CompileJob& job, const std::vector<size_t>& indices,
                           const OuterBuild& outer, JobResult& result);

/// `generate` may be null if the job's language is no generator's.
Error run_compile_job(const CompileJob& job, const OuterBuild& outer, JobResult& result,
                      Generate generate = nullptr);

}  // namespace kninja

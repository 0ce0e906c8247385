// A compile edge: claims its kernels, looks again, and compiles what is still missing.
#pragma once

#include "driver/job/job.h"
#include "driver/schedule/outer_build.h"

namespace kninja {

Error run_compile_job(const CompileJob& job, const OuterBuild& outer, JobResult& result);

}  // namespace kninja

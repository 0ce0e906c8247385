// Runs generators, and makes an object of what each one writes.
#pragma once

#include "driver/job/job.h"
#include "driver/schedule/outer_build.h"

namespace kninja {

/// `indices` are into the job's actions. As with Batcher::compile(), a kernel that fails is a
/// Failure in the result.
Error run_generators(const CompileJob& job, const std::vector<size_t>& indices,
                     const OuterBuild& outer, JobResult& result);

}  // namespace kninja

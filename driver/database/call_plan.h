// Turns a compilation database into Ninja edges.
#pragma once

#include "driver/database/call_job.h"
#include "driver/plan/planner.h"

namespace kninja {

/// Puts the outputs of the hits in place, announces the misses, and writes a job for each of them
/// in the work folder of `build_dir`.
Expected<Plan> plan_calls(std::vector<CallJob> jobs, const std::string& build_dir,
                          const Environment& environment, unsigned at_once);

}  // namespace kninja

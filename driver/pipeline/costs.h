// Where a build's time went, summed up from its events.
#pragma once

#include "driver/job/job.h"

namespace kninja {

/// "0.25 s", "12.5 s", "125 s".
std::string seconds_text(int64_t microseconds);

struct StepCount {
  size_t run = 0;
  size_t cached = 0;
  size_t remote = 0;  ///< Those of `run` that ran on a cluster.
};
/// By the step's name.
using StepCounts = std::map<std::string, StepCount>;

void count_steps(const std::vector<StepRun>& steps, StepCounts& counts);
/// "7 GPU steps ran, 4 reused; 3 steps ran on the cluster". Empty if there were none.
std::string step_counts_text(const StepCounts& counts);

/// Lines for standard error that name the slowest files and steps. Empty if the build, which
/// lasted this many nanoseconds, was too short for anyone to ask.
std::string slowest_text(const std::vector<TraceEvent>& events, int64_t lasted);

}  // namespace kninja

// Runs a trial in child processes, starting anew after each candidate that crashes or hangs.
#pragma once

#include "driver/base/process.h"
#include "driver/tune/trial.h"
#include "rules/tuning/timings.h"

namespace kninja {

struct TrialHost {
  Process command;   ///< Its one argument is the kninja program.
  std::string file;  ///< Where a trial can be written.
  double time_limit = 0;
  std::function<bool()> is_cancelled;  ///< Asked ten times a second.
};

struct Measured {
  std::string load_error;                 ///< If it is set, nothing was measured.
  std::vector<Measurement> measurements;  ///< One for each contender, without their names.
};

/// An error is the harness's, or the machine's.
Expected<Measured> measure(const Trial& trial, const TrialHost& host);

}  // namespace kninja

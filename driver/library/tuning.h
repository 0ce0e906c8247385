// kninja/tuning.h, for a given environment.
#pragma once

#include "driver/include/kninja/tuning.h"
#include "driver/tune/tuner.h"
#include "rules/tuning/timings.h"
#include "toolchains/support/toolchain.h"

namespace kninja::jit {

Problem problem_of(const TuningKey& key);
/// Each candidate's newest measurement, the best first.
Timings timings_of(const TimingTable& table);

Expected<Tuning> tune(const Spec& spec, const TuneOptions& options, const Environment& environment,
                      const PrepareTrial& prepare = {});
Error put_timings(const Timings& timings, const Environment& environment);
/// From the store, or else the remote, over the shipped files.
Expected<TimingTable> find_table(const Problem& problem, const Environment& environment);

}  // namespace kninja::jit

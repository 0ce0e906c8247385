// Compiles a call that missed, and stores its result.
#pragma once

#include "driver/adopt/call_runner.h"
#include "driver/prefix/prefixes.h"

namespace kninja {

/// Nothing if the call can use no prefix.
std::optional<PrefixSetting> prefix_setting(const Recipe& recipe);

struct CompiledCall {
  ProcessResult run;
  std::optional<Record> record;  ///< If it was stored.
};

/// Holds a job slot meanwhile, writes what the plain call writes, and fills in `outcome`.
/// `shows_paths` is set if __FILE__ is known to show a root. `memory` is what the slot reserves.
Expected<CompiledCall> compile_call(const Recipe& recipe, const Store& store, DigestCache& digests,
                                    RemoteOnDemand& remote, bool shows_paths, uint64_t memory,
                                    Outcome& outcome);

}  // namespace kninja

// Says how much memory a call is to reserve, and tries again if that was too little.
#pragma once

#include "driver/adopt/call_compile.h"
#include "driver/schedule/slots.h"

namespace kninja {

/// As compile_call(). A compile that is killed for memory is tried with fewer beside it, and then
/// with none.
Expected<CompiledCall> compile_within_memory(const Recipe& recipe, const Store& store,
                                             DigestCache& digests, RemoteOnDemand& remote,
                                             bool shows_paths, Outcome& outcome);

/// For a call that is passed through. A build on a cluster has a -j far beyond this machine, so its
/// links wait for a slot. Nothing without a cluster, or for a call that is quick or part of a pipe.
Expected<std::optional<Slot>> slot_to_pass(const Environment& environment, PassReason reason);

}  // namespace kninja

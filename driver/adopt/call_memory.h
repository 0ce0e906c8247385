// Says how much memory a call is to reserve, and tries again if that was too little.
#pragma once

#include "driver/adopt/call_compile.h"

namespace kninja {

/// As compile_call(). A compile that is killed for memory is tried with fewer beside it, and then
/// with none.
Expected<CompiledCall> compile_within_memory(const Recipe& recipe, const Store& store,
                                             DigestCache& digests, RemoteOnDemand& remote,
                                             bool shows_paths, Outcome& outcome);

}  // namespace kninja

// What this machine can run.
#pragma once

#include "rules/package/fit.h"
#include "toolchains/toolchain.h"

namespace kninja {

/// Looks for GPUs only if a library has code for one, since waking a driver can take seconds.
Fit fit_here(const std::vector<LibraryInfo>& libraries, const Environment& environment);

/// The GPUs that the AMD driver lists under `nodes`, its folder of topology nodes.
Strings amd_gpus(const std::string& nodes);

}  // namespace kninja

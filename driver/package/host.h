// What this machine can run.
#pragma once

#include "rules/package/fit.h"
#include "toolchains/support/toolchain.h"

namespace kninja {

/// Looks for GPUs only if a library has code for one, since waking a driver can take seconds.
Fit fit_here(const std::vector<LibraryInfo>& libraries, const Environment& environment);

}  // namespace kninja

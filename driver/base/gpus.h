// The GPUs of this machine.
#pragma once

#include "toolchains/toolchain.h"

namespace kninja {

/// "sm_90", "gfx90a". Waking a driver can take seconds.
Strings find_gpus(const Environment& environment);

/// The GPUs that the AMD driver lists under `nodes`, its folder of topology nodes.
Strings amd_gpus(const std::string& nodes);

}  // namespace kninja

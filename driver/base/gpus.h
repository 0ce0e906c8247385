// The GPUs of this machine.
#pragma once

#include "toolchains/toolchain.h"

namespace kninja {

/// "sm_90", "gfx90a". Waking a driver can take seconds.
Strings find_gpus(const Environment& environment);

/// The model of the GPU that a program with this environment gets first, or "".
std::string first_nvidia_gpu(const Environment& environment);
std::string first_amd_gpu(const Environment& environment);

/// The GPUs that the AMD driver lists under `nodes`, its folder of topology nodes.
Strings amd_gpus(const std::string& nodes);

}  // namespace kninja

// The GPUs of this machine.
#pragma once

#include "toolchains/support/toolchain.h"

namespace kninja {

/// Where AMD's driver lists its GPUs.
inline constexpr const char* kAmdNodes = "/sys/class/kfd/kfd/topology/nodes";

/// "sm_90", "gfx90a". Waking a driver can take seconds.
Strings find_gpus(const Environment& environment);

/// The model of the GPU that a program with this environment gets first, or "".
std::string first_nvidia_gpu(const Environment& environment);
std::string first_amd_gpu(const Environment& environment, const std::string& nodes = kAmdNodes);

/// For each GPU under `nodes`, the arch whose code it runs.
Strings amd_gpus(const std::string& nodes, const Environment& environment = {});

}  // namespace kninja

// nvcc, and the host compiler beneath it.
#pragma once

#include "toolchains/support/toolchain.h"

namespace kninja {

Strings cuda_runtime_libraries();

Expected<Toolchain> probe_nvcc(const ToolRequest& request, Prober& prober);

}  // namespace kninja

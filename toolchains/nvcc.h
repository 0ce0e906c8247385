// nvcc, and the host compiler beneath it.
#pragma once

#include "toolchains/toolchain.h"

namespace kninja {

Expected<Toolchain> probe_nvcc(const ToolRequest& request, Prober& prober);

}  // namespace kninja

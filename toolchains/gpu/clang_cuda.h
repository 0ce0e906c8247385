// clang as the CUDA compiler, over a toolkit that it accepts.
#pragma once

#include "toolchains/support/toolchain.h"

namespace kninja {

Expected<Toolchain> probe_clang_cuda(const ToolRequest& request, Prober& prober);

}  // namespace kninja

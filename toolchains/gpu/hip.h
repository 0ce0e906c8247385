// HIP: clang, reached through hipcc or named directly.
#pragma once

#include "toolchains/support/toolchain.h"

namespace kninja {

/// Used when neither the manifest nor the environment names an arch.
inline constexpr const char* kDefaultHipArch = "gfx90a";

/// hipcc is a script that builds a shell command, so it is asked once for that command and the
/// clang behind it is then run directly: faster, and safe for any path or macro.
Expected<Toolchain> probe_hip(const ToolRequest& request, Prober& prober);

}  // namespace kninja

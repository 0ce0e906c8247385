// Libraries that kernels are built with, wherever they are installed: CUTLASS, Composable Kernel,
// and those of C++ generators.
#pragma once

#include "toolchains/support/toolchain.h"

namespace kninja {

inline constexpr const char* kCutlass = "cutlass";
inline constexpr const char* kComposableKernel = "composable_kernel";

/// Whether the variable may name some package's folder.
bool is_package_variable(std::string_view name);

ToolRequest package_request(const std::string& package, const Environment& environment,
                            Prober& prober);

/// Looks in the request's places, then in Python's packages, then in the system's folders. The
/// error says what to install.
Expected<Toolchain> probe_package(const ToolRequest& request, Prober& prober);

}  // namespace kninja

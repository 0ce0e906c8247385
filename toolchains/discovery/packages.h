// Libraries that kernels are built with, wherever they are installed: CUTLASS, Composable Kernel,
// and Halide for C++ generators.
#pragma once

#include "toolchains/support/toolchain.h"

namespace kninja {

inline constexpr const char* kCutlass = "cutlass";
inline constexpr const char* kComposableKernel = "composable_kernel";
inline constexpr const char* kHalide = "halide";

/// The variables that may name a package's folder, strongest first.
Strings package_variables(std::string_view package);

ToolRequest package_request(const std::string& package, const Environment& environment,
                            Prober& prober);

/// Looks in the request's places, then in Python's packages, then in the system's folders. The
/// error says what to install.
Expected<Toolchain> probe_package(const ToolRequest& request, Prober& prober);

}  // namespace kninja

// Which GPUs a kernel is compiled for, and what its library then has to be linked with.
#pragma once

#include <functional>

#include "rules/compile/compile.h"

namespace kninja {

/// Where the archs come from that a manifest leaves open.
struct ArchSource {
  const Environment& environment;
  std::function<Strings()> gpus;  ///< This machine's: "sm_90", "gfx90a". Slow.
};

/// `options` with a generator's archs settled. Naming one vendor's in the manifest leaves the
/// other's out, whatever the environment has. If nothing names any, they are this machine's.
Expected<CompileOptions> with_generator_archs(CompileOptions options, const ArchSource& given);

/// The builds that a kernel needs for a library of this kind: one that has every arch, or for a
/// device-only kind one for each. The archs are checked against the toolchain.
Expected<std::vector<CompileSetup>> with_gpu_archs(CompileSetup setup,
                                                   const CompileOptions& options, LibraryKind kind,
                                                   const ArchSource& source);

/// The toolchain's, with the CUDA runtime that -cudart among `flags` asks for.
Expected<Strings> runtime_flags(const CompileSetup& setup, const Strings& flags);

/// Why variants of this source cannot be linked together as relocatable device code, or "".
std::string variant_link_obstacle(const Kernel& kernel);

}  // namespace kninja

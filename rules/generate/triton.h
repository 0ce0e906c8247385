// From what Triton compiled to a C launcher that holds it.
#pragma once

#include "rules/generate/generator.h"

namespace kninja {

struct TritonLaunch {
  struct Argument {
    std::string name;
    std::string type;
    int64_t divisor = 1;
  };
  struct Binary {
    std::string arch;
    std::string function;
    int64_t warps = 0;
    int64_t threads = 0;
    int64_t shared_memory = 0;
    uint64_t size = 0;
  };

  std::vector<Argument> arguments;
  std::vector<Binary> binaries;  ///< Sorted by arch.
};

/// From the launch.json of rules/embedded/files/triton_backend.py. Leaves the sizes to the caller.
Expected<TritonLaunch> parse_triton_launch(std::string_view json);

/// The C that all of a library's Triton kernels launch through, given one of them.
KernelSpec triton_launcher(const KernelSpec& kernel);

/// Checks one item of a signature, such as "*fp32:16".
Error check_triton_type(std::string_view type);

/// Each binary is the file in `folder` that has its arch for a name.
Glue triton_glue(const Kernel& kernel, const TritonLaunch& launch, const std::string& folder);

}  // namespace kninja

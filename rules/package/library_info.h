// What a built library says of itself, read back from its note or from a package's index.
#pragma once

#include "rules/spec/json.h"

namespace kninja {

struct LibraryInfo {
  struct Tensor {
    std::string name;
    std::string dtype;
    std::vector<int64_t> shape;
    int64_t size = 0;
    bool writable = false;
    std::string placement;
  };
  struct DeviceBinary {
    std::string kernel;
    std::string arch;
    int64_t size = 0;
  };

  struct GpuKernel {
    std::string kernel;
    std::string function;
    std::string arch;
    int64_t registers = 0;
    int64_t shared_memory = 0;
    int64_t stack = 0;
    int64_t spills = 0;
  };

  std::string name;
  std::string kind;
  std::string machine;  ///< From the ELF header: "x86_64", "aarch64".
  Strings cpu_features;
  Strings cuda_archs;
  Strings hip_archs;
  Strings link;
  Strings exports;
  std::vector<Tensor> tensors;
  std::vector<DeviceBinary> device_binaries;
  Strings isas;
  std::vector<GpuKernel> gpu_kernels;
  std::string library_version;
  std::string soname;
  std::string header;  ///< The generated one's path in the include folder, or empty.

  /// The description as it was read, with "machine" added. Keeps keys that this version ignores.
  llvm::json::Object json;
};

/// From the text of a library's note.
Expected<LibraryInfo> library_info_from_note(std::string_view text, const std::string& machine);
/// From what LibraryInfo::json holds.
Expected<LibraryInfo> library_info_from_json(const llvm::json::Value& value);

}  // namespace kninja

// GPU architectures as people spell them, and as the compilers want them.
#pragma once

#include <compare>
#include <string>
#include <string_view>
#include <vector>

#include "toolchains/support/error.h"
#include "toolchains/support/fields.h"

namespace kninja {

struct CudaArch {
  /// Values of `number` that stand for archs which depend on the machine or the compiler.
  static constexpr int kNative = 1;
  static constexpr int kAll = 2;
  static constexpr int kAllMajor = 3;

  int number = 0;    ///< 90 for compute capability 9.0.
  char suffix = 0;   ///< 'a', 'f' or 0.
  bool sass = true;  ///< Machine code for it. False for "compute_90" and "90-virtual".
  bool ptx = false;  ///< PTX for it, which later GPUs compile as they load it.

  /// "90a".
  std::string id() const;
  auto operator<=>(const CudaArch&) const = default;
  KNINJA_FIELDS(number, suffix, sass, ptx)
};

/// Reads a list separated by ';', ',' or spaces: "8.0;9.0a 12.0+PTX", "sm_90a", "90", "compute_80",
/// "80-real", "80-virtual", "Hopper", "native", "all", "all-major". The error names the entry at
/// fault and the spellings that work.
Expected<std::vector<CudaArch>> parse_cuda_archs(std::string_view text);
/// As CMake reads CUDAARCHS: "80" is both machine code and PTX, and "OFF" names no arch.
Expected<std::vector<CudaArch>> parse_cmake_cuda_archs(std::string_view text);

/// Sorted, with one entry for each id, so that order and repeats change nothing.
std::vector<CudaArch> normalized(std::vector<CudaArch> archs);

/// "-gencode=arch=compute_90a,code=sm_90a" and, for PTX,
/// "-gencode=arch=compute_90a,code=compute_90a".
std::vector<std::string> gencode_flags(const CudaArch& arch);

/// Reads a list separated in the same way: "gfx90a;gfx1030", "gfx90a:xnack-", "native". Sorted, no
/// repeats.
Expected<std::vector<std::string>> parse_hip_archs(std::string_view text);

}  // namespace kninja

// The limits on a manifest. docs/manifest.md states them; each is checked before its cost is paid.
#pragma once

#include <cstddef>

namespace kninja::manifest {

inline constexpr size_t kMiB = size_t{1} << 20;

inline constexpr size_t kMaxFileSize = 16 * kMiB;
inline constexpr size_t kMaxNesting = 32;
/// These two count what an alias stands for each time it is used.
inline constexpr size_t kMaxNodes = 2'000'000;
inline constexpr size_t kMaxScalarBytes = 64 * kMiB;

inline constexpr size_t kMaxKernels = 100'000;
inline constexpr size_t kMaxVariantMacros = 256;
/// Leaves room for a prefix, a hash and a suffix within a file name's 255 bytes.
inline constexpr size_t kMaxNameSize = 200;
inline constexpr size_t kMaxSpecBytes = 256 * kMiB;
inline constexpr size_t kMaxExpressionSteps = 100'000'000;
inline constexpr size_t kMaxSizes = 64;
inline constexpr size_t kMaxShapes = 10'000;
inline constexpr size_t kMaxTrials = 1'000'000;

/// What a manifest has used so far of the limits that span its libraries.
struct Budget {
  size_t kernels = 0;
  size_t spec_bytes = 0;        ///< Variants and inherited options multiply a manifest's text.
  size_t expression_steps = 0;  ///< Each one's length, times how often it is evaluated.
};

}  // namespace kninja::manifest

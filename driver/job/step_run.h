// What became of one step of a compile, for reports and traces.
#pragma once

#include <cstdint>
#include <string>

#include "toolchains/support/fields.h"

namespace kninja {

struct StepRun {
  /// Logs hold the numbers.
  enum class How : uint8_t { Here, Cached, Cluster };

  /// "preprocess", "cudafe++", "cicc", "ptxas", "fatbinary" or "host"; for HIP, "device", "lld",
  /// "bundle" or "host". "compare" is the run of a front end that tells whether device code has
  /// changed, and "compile" is C or C++ that was compiled on a cluster.
  std::string name;
  std::string arch;  ///< Empty for a step that serves every arch.
  How how = How::Here;
  int64_t begin = 0;  ///< Nanoseconds on the wall clock, without the wait for a slot.
  int64_t end = 0;

  KNINJA_FIELDS(name, arch, how, begin, end)
};

}  // namespace kninja

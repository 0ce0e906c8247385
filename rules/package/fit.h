// Whether a machine can run a library, judged from the library's description alone.
#pragma once

#include <map>

#include "rules/package/library_info.h"

namespace kninja {

struct Host {
  std::string machine;
  /// Each feature that could be asked about, and whether programs can use it.
  std::map<std::string, bool, std::less<>> cpu_features;
  Strings gpus;  ///< "sm_86", "gfx90a", "gfx90a:xnack-".
};

struct Fit {
  Strings obstacles;  ///< Why it cannot run. Empty if it can.
  Strings caveats;    ///< What is not known, or will not run for want of any GPU.
};

/// Whether code for `arch` ("sm_90a", "compute_80", "gfx90a:xnack-") runs on one of Host::gpus.
bool gpu_runs(std::string_view gpu, std::string_view arch);

bool has_gpu_code(const LibraryInfo& library);

/// One GPU that runs a library is enough. Code for a vendor whose GPUs are absent is no obstacle
/// if the library also has code for those that are present.
Fit judge_fit(const std::vector<LibraryInfo>& libraries, const Host& host);

}  // namespace kninja

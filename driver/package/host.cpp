#include "driver/package/host.h"

#include "driver/base/gpus.h"
#include "toolchains/cpu/features.h"

namespace kninja {

Fit fit_here(const std::vector<LibraryInfo>& libraries, const Environment& environment) {
  Host host{this_machine(), this_cpu_features()};
  if (std::ranges::any_of(libraries, has_gpu_code)) host.gpus = find_gpus(environment);
  return judge_fit(libraries, host);
}

}  // namespace kninja

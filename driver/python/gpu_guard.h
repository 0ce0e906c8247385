// Makes a call run on the GPU that holds its tensors. It uses only a driver that is loaded already,
// as it is if there are tensors.
#pragma once

#include <optional>

namespace kninja::python {

struct Gpu {
  bool is_amd = false;
  int index = 0;
};

/// The GPU is the thread's current one for as long as this lives.
class GpuGuard {
 public:
  explicit GpuGuard(Gpu gpu);
  GpuGuard(const GpuGuard&) = delete;
  GpuGuard& operator=(const GpuGuard&) = delete;
  ~GpuGuard();

  /// The driver's error, if the GPU could not be made current. Else 0.
  int status() const { return status_; }

 private:
  Gpu gpu_;
  std::optional<int> before_;  ///< Set if it switched.
  int status_ = 0;
};

/// Nothing for a default stream, which is that of the current GPU, or if the driver cannot tell.
std::optional<int> gpu_of_stream(bool is_amd, void* stream);

}  // namespace kninja::python

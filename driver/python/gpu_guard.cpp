#include "driver/python/gpu_guard.h"

#include <dlfcn.h>

#include <array>
#include <atomic>
#include <cstdint>

namespace kninja::python {
namespace {

constexpr int kNoFunction = -1;

void* loaded_driver(bool is_amd) {
  static std::array<std::atomic<void*>, 2> handles;
  std::atomic<void*>& handle = handles.at(is_amd ? 1 : 0);
  for (const char* name :
       {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5", "libamdhip64.so"}) {
    if (handle == nullptr)
      handle = ::dlopen(is_amd ? name : "libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  }
  return handle;
}

template <class... Parameters>
int call_driver(bool is_amd, const char* name, Parameters... arguments) {
  void* driver = loaded_driver(is_amd);
  void* function = driver == nullptr ? nullptr : ::dlsym(driver, name);
  return function == nullptr ? kNoFunction
                             : reinterpret_cast<int (*)(Parameters...)>(function)(arguments...);
}

void pop_context() {
  void* context = nullptr;
  call_driver(false, "cuCtxPopCurrent_v2", &context);
}

}  // namespace

GpuGuard::GpuGuard(Gpu gpu) : gpu_(gpu) {
  int current = 0;
  const int asked =
      call_driver(gpu.is_amd, gpu.is_amd ? "hipGetDevice" : "cuCtxGetDevice", &current);
  // A thread with no context gets that of the first GPU when it needs one.
  if (asked == kNoFunction || (asked == 0 ? current : 0) == gpu.index) return;
  if (gpu.is_amd) {
    status_ = call_driver(true, "hipSetDevice", gpu.index);
  } else {
    // It is never released: the tensors' owner holds it too, until the process ends.
    void* context = nullptr;
    status_ = call_driver(false, "cuDevicePrimaryCtxRetain", &context, gpu.index);
    if (status_ == 0) status_ = call_driver(false, "cuCtxPushCurrent_v2", context);
  }
  if (status_ == 0) before_ = current;
}

GpuGuard::~GpuGuard() {
  if (!before_) return;
  if (gpu_.is_amd) {
    call_driver(true, "hipSetDevice", *before_);
  } else {
    pop_context();
  }
}

std::optional<int> gpu_of_stream(bool is_amd, void* stream) {
  // 0 is the default stream, 1 the legacy one, and 2 that of the thread.
  if (reinterpret_cast<uintptr_t>(stream) <= 2) return std::nullopt;
  int index = 0;
  if (is_amd)
    return call_driver(true, "hipStreamGetDevice", stream, &index) == 0 ? std::optional(index)
                                                                        : std::nullopt;
  void* context = nullptr;
  if (call_driver(false, "cuStreamGetCtx", stream, &context) != 0 ||
      call_driver(false, "cuCtxPushCurrent_v2", context) != 0)
    return std::nullopt;
  const int status = call_driver(false, "cuCtxGetDevice", &index);
  pop_context();
  return status == 0 ? std::optional(index) : std::nullopt;
}

}  // namespace kninja::python

// A tensor's memory through DLPack's C exchange API, which runs no Python code.
#pragma once

#include <nanobind/ndarray.h>

#include <array>
#include <memory>

namespace kninja::python {

/// The layout of DLPack's DLManagedTensorVersioned. Distributions' dlpack.h is too old to have it.
struct ManagedTensor {
  static constexpr uint64_t kReadOnly = 1;

  std::array<uint32_t, 2> version;
  void* owner;
  void (*deleter)(ManagedTensor*);
  uint64_t flags;
  nanobind::dlpack::dltensor tensor;
};

struct ReleaseTensor {
  void operator()(ManagedTensor* managed) const {
    if (managed->deleter != nullptr) managed->deleter(managed);
  }
};

using ExportedTensor = std::unique_ptr<ManagedTensor, ReleaseTensor>;

/// Null unless `object` is on the CPU and its own class has that API. The rest need `__dlpack__`,
/// which orders GPU streams, and which a subclass may have changed.
ExportedTensor export_cpu_tensor(PyObject* object);

}  // namespace kninja::python

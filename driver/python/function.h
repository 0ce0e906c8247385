// Calls a kernel from Python, with its arguments checked against its C signature.
#pragma once

#include <ffi.h>
#include <nanobind/nanobind.h>

#include <string>
#include <vector>

#include "driver/include/kninja/kninja.h"

namespace kninja::python {

struct Parameter {
  std::string name;
  /// 'i', 'u', 'f' or 'b' as in NumPy, of the value or of what it points to; 'v' for void.
  /// Also 'g' for bfloat16.
  char kind = 'v';
  int size = 0;
  bool is_pointer = false;
  bool is_const = false;
};

/// Where the memory that a kernel is given may be. `Device` is for a launcher, which takes a stream
/// first.
enum class Memory : uint8_t { Host, Device, Either };

class Function {
 public:
  Function(Library library, std::string name, Parameter result, std::vector<Parameter> parameters,
           Memory memory);
  Function(const Function&) = delete;
  Function& operator=(const Function&) = delete;

  /// For a caller that vouches for its arguments: this function of a tensor gives its address.
  void trust_tensors(uintptr_t data_pointer) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): PyTorch gives the address as a number.
    data_pointer_ = reinterpret_cast<void* (*)(PyObject*)>(data_pointer);
  }

  nanobind::object call(const nanobind::tuple& arguments);
  size_t parameter_count() const { return parameters_.size(); }

 private:
  class Arguments;

  Library library_;
  std::string name_;
  Parameter result_;
  std::vector<Parameter> parameters_;
  Memory memory_;
  void (*address_)();
  void* (*data_pointer_)(PyObject*) = nullptr;
  std::vector<ffi_type*> types_;
  ffi_cif interface_{};
};

}  // namespace kninja::python

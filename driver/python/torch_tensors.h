// What DLPack does not say of a torch tensor, and what PyTorch must be told of a kernel's writes.
#pragma once

#include <nanobind/nanobind.h>

#include <string>

namespace kninja::python {

/// It never imports PyTorch.
bool is_torch_tensor(PyObject* object);

/// Whether PyTorch is recording operations, among which a kernel's call would be missing.
bool is_torch_tracing();

/// Why the tensor's memory does not hold its values, as the end of a sentence about it. Or empty.
/// This one is asked before the tensor is exported.
std::string lazy_tensor_problem(nanobind::handle tensor);
/// This one afterwards, of a contiguous tensor with `count` elements of `size` bytes.
std::string storage_problem(nanobind::handle tensor, size_t count, size_t size);

/// Has autograd refuse a gradient that needs the values which the tensor had, or that passes
/// through its new ones.
void note_change_in_place(nanobind::handle tensor);

}  // namespace kninja::python

#include "driver/python/torch_tensors.h"

namespace nb = nanobind;

namespace kninja::python {
namespace {

/// Looked up once, since they are needed for each argument of each call.
struct Torch {
  nb::object tensor_type;
  nb::object plain_dispatch;
  nb::object increment_version;
  nb::object tracing_state;
  nb::object dispatch_mode;
  nb::object proxy_key;
  nb::object function_mode_count;
  nb::object early_dispatch_mode;
  nb::object is_neg = interned("is_neg");
  nb::object is_conj = interned("is_conj");
  nb::object requires_grad = interned("requires_grad");
  nb::object storage = interned("untyped_storage");
  nb::object storage_offset = interned("storage_offset");
  nb::object nbytes = interned("nbytes");

  static nb::object interned(const char* name) {
    return nb::steal(PyUnicode_InternFromString(name));
  }
};

/// Null until the program has imported PyTorch. Never destroyed, since Python may end first.
const Torch* torch() {
  static const Torch* known = nullptr;
  if (known != nullptr) return known;
  const nb::handle module = PyDict_GetItemString(PyImport_GetModuleDict(), "torch");
  if (!module.is_valid() || !nb::hasattr(module, "autograd")) return nullptr;
  // The tensors of a PyTorch too old to have this count as any other library's.
  if (!nb::hasattr(module.attr("_ops"), "_get_dispatch_mode_pre_dispatch")) return nullptr;
  const nb::object core = module.attr("_C");
  return known = new Torch{module.attr("Tensor"),
                           module.attr("Tensor").attr("__torch_dispatch__"),
                           module.attr("autograd").attr("graph").attr("increment_version"),
                           core.attr("_get_tracing_state"),
                           core.attr("_get_dispatch_mode"),
                           core.attr("_TorchDispatchModeKey").attr("PROXY"),
                           core.attr("_len_torch_function_stack"),
                           module.attr("_ops").attr("_get_dispatch_mode_pre_dispatch")};
}

}  // namespace

bool is_torch_tensor(PyObject* object) {
  return torch() != nullptr &&
         PyObject_TypeCheck(object, reinterpret_cast<PyTypeObject*>(torch()->tensor_type.ptr()));
}

bool is_torch_tracing() {
  if (torch() == nullptr) return false;
  // torch.export traces before dispatch. That is slow to ask about, and comes with a function mode.
  return !torch()->tracing_state().is_none() ||
         !torch()->dispatch_mode(torch()->proxy_key).is_none() ||
         (nb::cast<int>(torch()->function_mode_count()) > 0 &&
          !torch()->early_dispatch_mode(torch()->proxy_key).is_none());
}

std::string lazy_tensor_problem(nb::handle tensor) {
  const nb::handle type = tensor.type();
  if (!type.is(torch()->tensor_type) &&
      !type.attr("__torch_dispatch__").is(torch()->plain_dispatch)) {
    return std::string("is a ") + nb::type_name(type).c_str() +
           ", which only PyTorch's operators can read; make one with kninja.torch.operator";
  }
  if (tensor.attr(torch()->is_neg)().ptr() == Py_True)
    return "is negated lazily; pass its resolve_neg()";
  if (tensor.attr(torch()->is_conj)().ptr() == Py_True)
    return "is conjugated lazily; pass its resolve_conj()";
  return "";
}

std::string storage_problem(nb::handle tensor, size_t count, size_t size) {
  const auto offset = nb::cast<size_t>(tensor.attr(torch()->storage_offset)());
  const auto bytes = nb::cast<size_t>(tensor.attr(torch()->storage)().attr(torch()->nbytes)());
  return count > 0 && (offset + count) * size > bytes ? "has a storage that is too small for it"
                                                      : "";
}

void note_change_in_place(nb::handle tensor) {
  torch()->increment_version(tensor);
  if (nb::getattr(tensor, torch()->requires_grad).ptr() == Py_True)
    nb::module_::import_("kninja._autograd").attr("refuse_gradient")(tensor);
}

}  // namespace kninja::python

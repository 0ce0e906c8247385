#include "driver/python/tensor_export.h"

namespace kninja::python {
namespace {

constexpr uint32_t kMajorVersion = 1;
constexpr const char* kTableCapsule = "dlpack_exchange_api";

/// The start of DLPack's DLPackExchangeAPI.
struct ExchangeTable {
  std::array<uint32_t, 2> version;
  void* earlier_table;
  void* allocate;
  int (*export_tensor)(void* object, ManagedTensor** out);
};

const ExchangeTable* table_of(nanobind::handle type) {
  static PyObject* const name = PyUnicode_InternFromString("__dlpack_c_exchange_api__");
  const nanobind::dict own = nanobind::type_dict(type);
  PyObject* capsule = own.is_valid() ? PyDict_GetItem(own.ptr(), name) : nullptr;
  if (PyCapsule_IsValid(capsule, kTableCapsule) == 0) return nullptr;
  const auto* table = static_cast<ExchangeTable*>(PyCapsule_GetPointer(capsule, kTableCapsule));
  return table->version[0] == kMajorVersion ? table : nullptr;
}

}  // namespace

ExportedTensor export_cpu_tensor(PyObject* object) {
  const ExchangeTable* table = table_of(nanobind::handle(object).type());
  if (table == nullptr) return nullptr;
  ManagedTensor* managed = nullptr;
  if (table->export_tensor(object, &managed) != 0) {
    PyErr_Clear();
    return nullptr;
  }
  ExportedTensor exported(managed);
  if (exported->tensor.device.device_type != nanobind::device::cpu::value) return nullptr;
  return exported;
}

}  // namespace kninja::python

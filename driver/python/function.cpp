#include "driver/python/function.h"

#include <llvm/ADT/SmallVector.h>
#include <llvm/Support/MathExtras.h>
#include <nanobind/ndarray.h>

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <optional>
#include <span>

#include "driver/python/gpu_guard.h"
#include "driver/python/stable_abi.h"
#include "driver/python/string_caster.h"
#include "driver/python/tensor_export.h"
#include "driver/python/torch_tensors.h"
#include "toolchains/support/text.h"

namespace nb = nanobind;

namespace kninja::python {
namespace {

constexpr unsigned kUsualCount = 16;

/// An integer narrower than this is read from its first bytes: the machine is little-endian.
union Value {
  int64_t integer;
  float single;
  double real;
  void* pointer;
};

ffi_type* ffi_type_of(const Parameter& parameter) {
  if (parameter.is_pointer) return &ffi_type_pointer;
  if (parameter.kind == 'v') return &ffi_type_void;
  if (parameter.kind == 'f') return parameter.size == 4 ? &ffi_type_float : &ffi_type_double;
  const std::array<ffi_type*, 8> integers = {&ffi_type_uint8,  &ffi_type_uint16, &ffi_type_uint32,
                                             &ffi_type_uint64, &ffi_type_sint8,  &ffi_type_sint16,
                                             &ffi_type_sint32, &ffi_type_sint64};
  return integers.at(std::countr_zero(static_cast<unsigned>(parameter.size)) +
                     (parameter.kind == 'i' ? 4 : 0));
}

std::string dtype_name(char kind, size_t size) {
  if (kind == 'b' || kind == '?') return kind == 'b' ? "bool" : "another dtype";
  return cat(kind == 'g'   ? "bfloat"
             : kind == 'f' ? "float"
             : kind == 'i' ? "int"
                           : "uint",
             std::to_string(8 * size));
}

char kind_of(const char* format) {
  std::string_view code = format == nullptr ? "B" : format;
  if (starts_with_any(code, {"@", "=", "<"})) code.remove_prefix(1);
  if (code.size() != 1) return '?';
  return contains("efd", code)       ? 'f'
         : contains("bhilqnc", code) ? 'i'
         : contains("BHILQN", code)  ? 'u'
         : code == "?"               ? 'b'
                                     : '?';
}

char kind_of(nb::dlpack::dtype dtype) {
  using Code = nb::dlpack::dtype_code;
  const auto code = static_cast<Code>(dtype.code);
  return code == Code::Float    ? 'f'
         : code == Code::Bfloat ? 'g'
         : code == Code::Int    ? 'i'
         : code == Code::UInt   ? 'u'
         : code == Code::Bool   ? 'b'
                                : '?';
}

/// Such as "float" or "numpy.ndarray".
std::string type_name_of(nb::handle object) {
  const std::string module = nb::str(nb::getattr(object.type(), "__module__", nb::str(""))).c_str();
  const std::string name = nb::str(nb::object(object.type().attr("__name__"))).c_str();
  return module.empty() || module == "builtins" ? name : cat(module, ".", name);
}

/// C's header has void* for a pointer to one.
bool is_half(const Parameter& parameter) {
  return parameter.size == 2 && (parameter.kind == 'f' || parameter.kind == 'g');
}

bool is_contiguous(std::span<const int64_t> shape, const int64_t* strides) {
  if (strides == nullptr || std::ranges::count(shape, 0) > 0) return true;
  int64_t wanted = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] != 1 && strides[axis] != wanted) return false;
    wanted *= shape[axis];
  }
  return true;
}

}  // namespace

/// Holds the arrays for as long as the kernel runs.
class Function::Arguments {
 public:
  explicit Arguments(const Function& function) : function_(function) {
    buffers_.reserve(function.parameters_.size());
  }
  Arguments(const Arguments&) = delete;
  Arguments& operator=(const Arguments&) = delete;
  ~Arguments() {
    for (Py_buffer& buffer : buffers_) PyBuffer_Release(&buffer);
  }

  Value convert(size_t index, PyObject* object) {
    index_ = index;
    const Parameter& parameter = function_.parameters_[index];
    Value value{};
    if (parameter.is_pointer) {
      value.pointer = address_of(parameter, object);
    } else if (parameter.kind != 'f') {
      value.integer = integer_of(parameter, object);
    } else {
      value.real = PyFloat_AsDouble(object);
      if (value.real == -1 && PyErr_Occurred() != nullptr)
        fail(PyExc_TypeError, "must be a number", object);
      if (parameter.size == 4) value.single = static_cast<float>(value.real);
    }
    return value;
  }

  /// That of the tensors, if any is on a GPU. `stream` is the one that a launcher is given.
  std::optional<Gpu> gpu(void* stream) {
    if (!device_ ||
        (device_->first != nb::device::cuda::value && device_->first != nb::device::rocm::value))
      return std::nullopt;
    const Gpu gpu{device_->first == nb::device::rocm::value, device_->second};
    index_ = 0;
    if (const int own = gpu_of_stream(gpu.is_amd, stream).value_or(gpu.index); own != gpu.index)
      fail(PyExc_ValueError, cat("belongs to GPU ", std::to_string(own),
                                 ", and the tensors are on GPU ", std::to_string(gpu.index)));
    return gpu;
  }

  llvm::SmallVector<PyObject*, kUsualCount> written;  ///< The torch tensors that it may change.

 private:
  [[noreturn]] void fail(PyObject* type, const std::string& problem,
                         PyObject* given = nullptr) const {
    const std::string& name = function_.parameters_[index_].name;
    PyErr_Clear();  // No attribute can be looked up while an error is set.
    const std::string message = cat(function_.name_, "(): argument ", std::to_string(index_ + 1),
                                    name.empty() ? "" : cat(" (", name, ")"), " ", problem,
                                    given == nullptr ? "" : cat(", not ", type_name_of(given)));
    PyErr_SetString(type, message.c_str());
    throw nb::python_error();
  }

  int64_t integer_of(const Parameter& parameter, PyObject* object) const {
    if (parameter.kind == 'b' &&
        (PyBool_Check(object) ||
         (!PyLong_Check(object) && type_name_of(object).starts_with("numpy.bool"))))
      return PyObject_IsTrue(object);
    const nb::object number = nb::steal(PyNumber_Index(object));
    if (!number.is_valid()) fail(PyExc_TypeError, "must be an integer", object);
    const bool is_signed = parameter.kind == 'i';
    const int64_t value = is_signed ? PyLong_AsLongLong(number.ptr())
                                    : static_cast<int64_t>(PyLong_AsUnsignedLongLong(number.ptr()));
    const unsigned bits = parameter.kind == 'b' ? 1 : 8 * parameter.size;
    if ((value == -1 && PyErr_Occurred() != nullptr) ||
        !(is_signed ? llvm::isIntN(bits, value) : llvm::isUIntN(bits, value)))
      fail(PyExc_OverflowError, "does not fit in " + dtype_name(parameter.kind, parameter.size));
    return value;
  }

  void* address_of(const Parameter& parameter, PyObject* object) {
    if (function_.data_pointer_ != nullptr) {
      void* address = function_.data_pointer_(object);
      if (address == nullptr && PyErr_Occurred() != nullptr) throw nb::python_error();
      return address;
    }
    if (object == Py_None) return nullptr;
    // An array or an address may be a traced tensor's memory too.
    if (!std::exchange(has_pointer_, true) && is_torch_tracing())
      fail(PyExc_RuntimeError,
           "is being traced, and the trace would lack this call; make an operator of the kernel "
           "with kninja.torch.operator");
    // A stream or a handle. A typed pointer takes no number, which is more likely a misplaced size.
    if ((parameter.kind == 'v' || is_half(parameter)) && PyLong_CheckExact(object)) {
      void* address = PyLong_AsVoidPtr(object);
      if (PyErr_Occurred() != nullptr) fail(PyExc_OverflowError, "does not fit in a pointer");
      return address;
    }
    if (Py_buffer buffer; PyObject_CheckBuffer(object) != 0 &&
                          PyObject_GetBuffer(object, &buffer, PyBUF_FULL_RO) == 0) {
      const bool contiguous = PyBuffer_IsContiguous(&buffer, 'C') != 0;
      buffers_.push_back(buffer);
      check(parameter, kind_of(buffer.format), buffer.itemsize, contiguous, buffer.readonly != 0,
            {nb::device::cpu::value, 0});
      return aligned(parameter, buffer.buf);
    }
    PyErr_Clear();
    return is_torch_tensor(object) ? address_of_torch(parameter, object)
                                   : address_by_dlpack(parameter, object);
  }

  void* address_of_torch(const Parameter& parameter, PyObject* object) {
    if (const std::string problem = lazy_tensor_problem(object); !problem.empty())
      fail(PyExc_ValueError, problem);
    void* address = address_by_dlpack(parameter, object);
    if (address == nullptr && count_ > 0) fail(PyExc_ValueError, "has no memory of its own");
    if (const std::string problem = storage_problem(object, count_, size_); !problem.empty())
      fail(PyExc_ValueError, problem);
    if (!parameter.is_const) written.push_back(object);
    return address;
  }

  void* address_by_dlpack(const Parameter& parameter, PyObject* object) {
    if (ExportedTensor exported = export_cpu_tensor(object)) {
      const nb::dlpack::dltensor& tensor = exported->tensor;
      count_ =
          std::accumulate(tensor.shape, tensor.shape + tensor.ndim, size_t{1}, std::multiplies());
      check(parameter, kind_of(tensor.dtype), (tensor.dtype.bits + 7U) / 8,
            is_contiguous({tensor.shape, static_cast<size_t>(tensor.ndim)}, tensor.strides),
            (exported->flags & ManagedTensor::kReadOnly) != 0, {nb::device::cpu::value, 0});
      tensors_.push_back(std::move(exported));
      return aligned(parameter, static_cast<char*>(tensor.data) + tensor.byte_offset);
    }
    nb::ndarray<> writable;
    nb::ndarray<nb::ro>& array = arrays_.emplace_back();
    if (nb::try_cast(nb::handle(object), writable, false)) {
      array = nb::ndarray<nb::ro>(writable);
    } else if (!nb::try_cast(nb::handle(object), array, false)) {
      fail(PyExc_TypeError, "must be an array, or a dense tensor with data", object);
    }
    count_ = array.size();
    check(parameter, kind_of(array.dtype()), array.itemsize(),
          is_contiguous({array.shape_ptr(), array.ndim()}, array.stride_ptr()),
          !writable.is_valid(), {array.device_type(), array.device_id()});
    return aligned(parameter, const_cast<void*>(array.data()));
  }

  void* aligned(const Parameter& parameter, void* address) const {
    if (parameter.size > 1 && reinterpret_cast<uintptr_t>(address) % parameter.size != 0)
      fail(PyExc_ValueError, "is not aligned for its dtype");
    return address;
  }

  void check(const Parameter& parameter, char kind, size_t size, bool contiguous, bool read_only,
             std::pair<int, int> device) {
    size_ = size;
    const bool is_byte = size == 1 && parameter.size == 1 && parameter.kind == 'c';
    // NumPy has no bfloat16, so such values are commonly held as integers.
    const bool is_bits = is_half(parameter) && size == 2 && (kind == 'u' || kind == 'i');
    if (parameter.kind != 'v' && !is_byte && !is_bits &&
        (kind != parameter.kind || size != static_cast<size_t>(parameter.size)))
      fail(PyExc_TypeError,
           cat("must be ",
               parameter.kind == 'c' ? "bytes" : dtype_name(parameter.kind, parameter.size),
               ", not ", dtype_name(kind, size)));
    if (!contiguous) fail(PyExc_ValueError, "must be contiguous");
    if (read_only && !parameter.is_const)
      fail(PyExc_ValueError, "is read-only, and the kernel's pointer is not const");
    if (device.first == nb::device::cuda_managed::value) return;
    const bool on_host = device.first == nb::device::cpu::value ||
                         device.first == nb::device::cuda_host::value ||
                         device.first == nb::device::rocm_host::value;
    if (function_.memory_ == (on_host ? Memory::Device : Memory::Host))
      fail(PyExc_ValueError, on_host ? "is on the CPU, and the kernel runs on a GPU"
                                     : "is on a GPU, and the kernel runs on the CPU");
    if (!on_host && std::exchange(device_, device).value_or(device) != device)
      fail(PyExc_ValueError, "is on another device than an earlier one");
  }

  const Function& function_;
  size_t index_ = 0;
  size_t count_ = 0;  ///< Of the elements of that argument, and their size.
  size_t size_ = 0;
  bool has_pointer_ = false;
  std::optional<std::pair<int, int>> device_;
  llvm::SmallVector<Py_buffer, kUsualCount> buffers_;
  llvm::SmallVector<ExportedTensor, kUsualCount> tensors_;
  llvm::SmallVector<nb::ndarray<nb::ro>, 0> arrays_;
};

Function::Function(Library library, std::string name, Parameter result,
                   std::vector<Parameter> parameters, Memory memory)
    : library_(std::move(library)),
      name_(std::move(name)),
      result_(std::move(result)),
      parameters_(std::move(parameters)),
      memory_(memory),
      address_(library_.function<void()>(name_)) {
  for (const Parameter& parameter : parameters_) types_.push_back(ffi_type_of(parameter));
  if (ffi_prep_cif(&interface_, FFI_DEFAULT_ABI, types_.size(), ffi_type_of(result_),
                   types_.data()) != FFI_OK)
    throw BuildError(cat("'", name_, "' has a signature that cannot be called"));
}

nb::object Function::call(const nb::tuple& arguments) {
  const size_t count = parameters_.size();
  if (arguments.size() != count)
    throw nb::type_error(cat(name_, "() takes ", counted(count, "argument"), ", not ",
                             std::to_string(arguments.size()))
                             .c_str());
  Arguments held(*this);
  llvm::SmallVector<Value, kUsualCount> values(count);
  llvm::SmallVector<void*, kUsualCount> addresses(count);
  for (size_t i = 0; i < count; ++i) {
    values[i] = held.convert(i, arguments[i].ptr());
    addresses[i] = &values[i];
  }
  std::optional<GpuGuard> guard;
  if (const auto gpu =
          held.gpu(memory_ == Memory::Device && count > 0 ? values[0].pointer : nullptr);
      gpu && guard.emplace(*gpu).status() != 0)
    throw std::runtime_error(cat(name_, "(): cannot switch to GPU ", std::to_string(gpu->index),
                                 ": the driver gave error ", std::to_string(guard->status())));
  for (PyObject* tensor : held.written) note_change_in_place(tensor);
  Value result{};
  try {
    // Inductor's kernels share variables, and count on the lock as their own glue would hold it.
    std::optional<nb::gil_scoped_release> unlocked;
    if (data_pointer_ == nullptr) unlocked.emplace();
    ffi_call(&interface_, address_, &result, addresses.data());
  } catch (const std::exception& error) {
    // Its type may be gone with the library, by the time that Python looks at it.
    throw std::runtime_error(error.what());
  }
  if (result_.is_pointer && result.pointer == nullptr) return nb::none();
  if (result_.is_pointer)
    return result_.kind == 'c' && result_.is_const
               ? nb::cast(std::string(static_cast<const char*>(result.pointer)))
               : nb::steal(PyLong_FromVoidPtr(result.pointer));
  if (result_.kind == 'v') return nb::none();
  if (result_.kind == 'f') return nb::float_(result_.size == 4 ? result.single : result.real);
  if (result_.kind == 'b') return nb::bool_(result.integer != 0);
  return result_.kind == 'u' ? nb::int_(static_cast<uint64_t>(result.integer))
                             : nb::int_(result.integer);
}

}  // namespace kninja::python

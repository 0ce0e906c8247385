// kninja._core: the C++ library as Python sees it. The package around it is the interface.
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "driver/base/process.h"
#include "driver/jit/runtime.h"
#include "driver/python/function.h"
#include "driver/store/store.h"
#include "driver/store/upkeep.h"

namespace nb = nanobind;

namespace kninja::python {
namespace {

using Unlocked = nb::call_guard<nb::gil_scoped_release>;
/// Code, file and options; then for a library its sources, options, name and directory.
using SourceTuple = std::tuple<std::string, std::string, std::string>;
using SpecTuple = std::tuple<std::vector<SourceTuple>, std::string, std::string, std::string>;
using ParameterTuple = std::tuple<std::string, char, int, bool, bool>;

std::vector<Future> submit(const std::vector<SpecTuple>& tuples,
                           const std::map<std::string, std::string>& defaults,
                           const std::map<std::string, std::string>& overrides) {
  // With the GIL, which is what keeps other threads from changing it.
  Environment environment = current_environment();
  environment.insert(defaults.begin(), defaults.end());
  for (const auto& [name, value] : overrides) environment[name] = value;
  const nb::gil_scoped_release unlocked;
  std::vector<Spec> specs;
  for (const auto& [sources, options, name, directory] : tuples) {
    Spec& spec = specs.emplace_back(Spec{.options = options, .name = name, .directory = directory});
    for (const SourceTuple& source : sources)
      spec.sources.push_back(
          std::apply([](const auto&... field) { return Source{field...}; }, source));
  }
  return jit::submit_all(std::move(specs), environment);
}

Parameter parameter_from(const ParameterTuple& tuple) {
  return std::apply([](const auto&... field) { return Parameter{field...}; }, tuple);
}

Store open_store() {
  Expected<StoreLocation> location = locate_store(current_environment(), "");
  if (!location) throw BuildError(llvm::toString(location.takeError()));
  return Store(std::move(*location));
}

/// The path of a blob, which counts as a use of it.
std::optional<std::string> find_blob(const std::string& hex) {
  const Store store = open_store();
  const std::optional<Digest> digest = Digest::from_hex(hex);
  if (digest) store.mark_used(Shelf::Blobs, *digest);
  return digest ? store.find_blob(*digest) : std::nullopt;
}

void put_blob(const nb::bytes& data) {
  const Store store = open_store();
  const std::string_view bytes(data.c_str(), data.size());
  if (Error error = store.put_blob(digest_of(bytes), bytes))
    throw BuildError(llvm::toString(std::move(error)));
  collect_if_full(store);
}

/// Compilers quote sources, which need not be UTF-8.
nb::object text_of(const std::string& bytes) {
  return nb::steal(PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "replace"));
}

}  // namespace

NB_MODULE(_core, module) {
  // A kernel that a program holds until it ends is no leak.
  nb::set_leak_warnings(false);
  module.attr("BuildError") = nb::steal(PyErr_NewExceptionWithDoc(
      "kninja.BuildError", "Its message has what the compiler said.", PyExc_RuntimeError, nullptr));
  nb::register_exception_translator(
      [](const std::exception_ptr& thrown, void* type) {
        try {
          std::rethrow_exception(thrown);
        } catch (const BuildError& error) {
          PyErr_SetObject(static_cast<PyObject*>(type), text_of(error.what()).ptr());
        }
      },
      module.attr("BuildError").ptr());

  nb::class_<Library>(module, "Library")
      .def_static("open", &Library::open, Unlocked())
      .def("address",
           [](const Library& library, const std::string& name) {
             return reinterpret_cast<uintptr_t>(library.find(name));
           })
      .def_prop_ro("path", &Library::path)
      .def_prop_ro("header", [](const Library& library) { return text_of(library.header()); })
      .def_prop_ro("gpu_archs", &Library::gpu_archs);

  nb::class_<Future>(module, "Future")
      .def(
          "wait_for",
          [](const Future& future, int64_t milliseconds) {
            return future.wait_for(std::chrono::milliseconds(milliseconds));
          },
          Unlocked())
      .def("progress",
           [](const Future& future) {
             return std::pair(future.progress().done, future.progress().total);
           })
      .def("cancel", &Future::cancel)
      .def("get", &Future::get, Unlocked())
      .def("path", &Future::path)
      .def("warnings", [](const Future& future) { return text_of(future.warnings()); })
      .def("compiled", &Future::compiled);

  nb::class_<Function>(module, "Function")
      .def("__init__",
           [](Function* function, const Library& library, const std::string& name,
              const ParameterTuple& result, const std::vector<ParameterTuple>& tuples, int memory) {
             std::vector<Parameter> parameters;
             parameters.reserve(tuples.size());
             for (const ParameterTuple& tuple : tuples) parameters.push_back(parameter_from(tuple));
             new (function) Function(library, name, parameter_from(result), std::move(parameters),
                                     static_cast<Memory>(memory));
           })
      .def("trust_tensors", &Function::trust_tensors)
      .def("__call__", &Function::call);

  module.def("submit", &submit);
  module.def("find_blob", &find_blob);
  module.def("put_blob", &put_blob);
}

}  // namespace kninja::python

// kninja._core: the C++ library as Python sees it. The package around it is the interface.
#include "driver/library/access.h"
#include "driver/library/runtime.h"
#include "driver/python/arguments.h"
#include "driver/python/function.h"
#include "driver/store/maintenance.h"
#include "toolchains/flags/choices.h"

namespace kninja::python {
namespace {

using Unlocked = nb::call_guard<nb::gil_scoped_release>;
using ParameterTuple = std::tuple<std::string, char, int, bool, bool>;

std::vector<Future> submit(const std::vector<SpecTuple>& tuples, const Variables& defaults,
                           const Variables& overrides) {
  Environment environment = environment_with(defaults);
  for (const auto& [name, value] : overrides) environment[name] = value;
  const nb::gil_scoped_release unlocked;
  return jit::submit_all(specs_from(tuples), environment);
}

Store open_store() { return Store(jit::or_throw(locate_store(current_environment(), ""))); }

/// The path of a blob, which counts as a use of it.
std::optional<std::string> find_blob(const std::string& hex) {
  const Store store = open_store();
  const std::optional<Digest> digest = Digest::from_hex(hex);
  if (digest) store.mark_used(Category::Blobs, *digest);
  return digest ? store.find_blob(*digest) : std::nullopt;
}

void put_blob(const nb::bytes& data) {
  const Store store = open_store();
  const std::string_view bytes(data.c_str(), data.size());
  jit::throw_if(store.put_blob(digest_of(bytes), bytes));
  collect_if_full(store);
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
             for (const ParameterTuple& tuple : tuples)
               parameters.push_back(from_tuple<Parameter>(tuple));
             new (function) Function(library, name, from_tuple<Parameter>(result),
                                     std::move(parameters), static_cast<Memory>(memory));
           })
      .def("trust_tensors", &Function::trust_tensors)
      .def("__call__", [](nb::handle self, const nb::args& arguments, const nb::kwargs& named) {
        auto& function = nb::cast<Function&>(self);
        const bool is_whole = named.size() == 0 && arguments.size() == function.parameter_count();
        // The package's subclass knows the names and defaults.
        return function.call(is_whole
                                 ? nb::borrow<nb::tuple>(arguments)
                                 : nb::cast<nb::tuple>(self.attr("_in_order")(arguments, named)));
      });

  bind_tuning(module);
  module.def("submit", &submit);
  module.def("find_blob", &find_blob);
  module.def("put_blob", &put_blob);
  module.def("needs_own_folder", [](const Strings& flags, bool nvcc) {
    return needs_own_folder(Command(nvcc ? Dialect::Nvcc : Dialect::Gcc, flags));
  });
  module.def("takes_value", [](const nb::bytes& word, bool nvcc) {
    return takes_value(nvcc ? Dialect::Nvcc : Dialect::Clang, {word.c_str(), word.size()});
  });
}

}  // namespace kninja::python

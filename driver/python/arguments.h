// What the package passes to kninja._core, and what all of its bindings share.
#pragma once

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "driver/base/process.h"
#include "driver/include/kninja/kninja.h"
#include "driver/python/string_caster.h"

namespace kninja::python {

namespace nb = nanobind;

using Variables = std::map<std::string, std::string>;
/// Code, file and options; then for a library its sources, options, name and directory.
using SourceTuple = std::tuple<std::string, std::string, std::string>;
using SpecTuple = std::tuple<std::vector<SourceTuple>, std::string, std::string, std::string>;

template <class T, class Tuple>
T from_tuple(const Tuple& tuple) {
  return std::apply([](const auto&... field) { return T{field...}; }, tuple);
}

inline std::vector<Spec> specs_from(const std::vector<SpecTuple>& tuples) {
  std::vector<Spec> specs;
  for (const auto& [sources, options, name, directory] : tuples) {
    Spec& spec = specs.emplace_back(Spec{.options = options, .name = name, .directory = directory});
    for (const SourceTuple& source : sources) spec.sources.push_back(from_tuple<Source>(source));
  }
  return specs;
}

/// Call it with the GIL, which is what keeps other threads from changing the environment.
inline Environment environment_with(const Variables& defaults) {
  Environment environment = current_environment();
  environment.insert(defaults.begin(), defaults.end());
  return environment;
}

/// Compilers quote sources, which need not be UTF-8.
inline nb::object text_of(const std::string& bytes) {
  return nb::steal(PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "replace"));
}

void bind_tuning(nb::module_& module);

}  // namespace kninja::python

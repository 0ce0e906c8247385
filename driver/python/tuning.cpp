// Tuning, timings and guarded entries for kninja._core. Structs are passed as tuples.
#include "driver/library/tuning.h"

#include "driver/library/access.h"
#include "driver/library/entries.h"
#include "driver/python/arguments.h"

namespace kninja::python {
namespace {

using KeyTuple = std::tuple<std::string, std::string, std::string, Shape, std::string, std::string>;
using TimingTuple =
    std::tuple<std::string, double, std::string, std::string, double, uint32_t, std::string>;

nb::list timing_lists(const std::vector<Timings>& all) {
  nb::list lists;
  for (const auto& [key, timings] : all) {
    nb::list rows;
    for (const Timing& t : timings)
      rows.append(nb::make_tuple(text_of(t.candidate), t.seconds, text_of(t.config), t.status,
                                 t.spread, t.samples, text_of(t.detail)));
    lists.append(nb::make_tuple(
        nb::make_tuple(key.kernel, key.toolchain, key.device, key.shape, key.precision, key.tag),
        rows));
  }
  return lists;
}

template <class Call>
auto without_gil(const Variables& defaults, const Call& call) {
  const Environment environment = environment_with(defaults);
  const nb::gil_scoped_release unlocked;
  return call(environment);
}

void raise_signals() {
  const nb::gil_scoped_acquire locked;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

nb::dict variants_by_symbol(const Trial& trial) {
  nb::dict variants;
  for (const Contender& contender : trial.contenders) {
    nb::dict macros;
    for (const Macro& macro : contender.variant) macros[text_of(macro.name)] = text_of(macro.value);
    variants[text_of(contender.symbol)] = macros;
  }
  return variants;
}

nb::tuple tune_spec(const SpecTuple& spec, bool force, const nb::callable& say,
                    const nb::callable& prepare, const Variables& defaults) {
  // Nothing may be thrown through the tuner, so it is cancelled instead.
  std::exception_ptr raised;
  const auto guarded = [&](const auto& call) {
    try {
      if (!raised) call();
    } catch (const nb::python_error&) {
      raised = std::current_exception();
    }
    return raised != nullptr;
  };
  const TuneOptions options{force,
                            [&](const std::string& line) {
                              const nb::gil_scoped_acquire locked;
                              guarded([&] { say(text_of(line)); });
                            },
                            [&] { return guarded(raise_signals); }};
  const auto prepare_trial = [&](const VariantSet& set, const Trial& trial) {
    const nb::gil_scoped_acquire locked;
    const auto& code = set.tune->harness.code;
    guarded([&] {
      if (code) prepare(text_of(*code), trial.library, trial.shape, variants_by_symbol(trial));
    });
  };
  Expected<Tuning> result = without_gil(defaults, [&](const Environment& environment) {
    return jit::tune(specs_from({spec})[0], options, environment, prepare_trial);
  });
  if (raised) {
    llvm::consumeError(result.takeError());
    std::rethrow_exception(raised);
  }
  const Tuning tuning = jit::or_throw(std::move(result));
  return nb::make_tuple(timing_lists(tuning.shapes), tuning.compiled, tuning.measured,
                        text_of(tuning.table), text_of(tuning.html), text_of(tuning.warnings));
}

void put(const KeyTuple& key, const std::vector<TimingTuple>& rows, const Variables& defaults) {
  Timings timings{from_tuple<TuningKey>(key)};
  for (const TimingTuple& row : rows) timings.timings.push_back(from_tuple<Timing>(row));
  jit::throw_if(without_gil(defaults, [&](const Environment& environment) {
    return jit::put_timings(timings, environment);
  }));
}

nb::list get(const KeyTuple& key, const Variables& defaults) {
  return timing_lists(
      {jit::timings_of(jit::or_throw(without_gil(defaults, [&](const Environment& environment) {
        return jit::find_table(from_tuple<Problem>(key), environment);
      })))});
}

void store(const std::string& name, const Variables& parts, const std::string& guard,
           const nb::bytes& payload, const std::vector<SpecTuple>& kernels,
           const std::vector<KeyTuple>& timings, double seconds, const Variables& defaults) {
  Entry entry{guard, {payload.c_str(), payload.size()}, specs_from(kernels), {}, seconds};
  for (const KeyTuple& key : timings) entry.timings.push_back(from_tuple<TuningKey>(key));
  jit::throw_if(without_gil(defaults, [&](const Environment& environment) {
    return jit::store_entry({name, parts}, entry, environment, raise_signals);
  }));
}

nb::tuple find(const std::string& name, const Variables& parts, const GuardValues& values,
               const Variables& defaults) {
  const Found found = without_gil(defaults, [&](const Environment& environment) {
    return jit::find_entry({name, parts}, values, environment, raise_signals);
  });
  return nb::make_tuple(static_cast<int>(found.status), text_of(found.reason), text_of(found.guard),
                        nb::bytes(found.payload.data(), found.payload.size()), found.kernels,
                        timing_lists(found.timings), found.seconds_saved);
}

nb::object explain(const std::string& name, const Variables& parts, const GuardValues& values,
                   const Variables& defaults) {
  return text_of(without_gil(defaults, [&](const Environment& environment) {
    return jit::explain_entry({name, parts}, values, environment);
  }));
}

}  // namespace

void bind_tuning(nb::module_& module) {
  module.def("tune", &tune_spec);
  module.def("put_timings", &put);
  module.def("get_timings", &get);
  module.def("store_entry", &store);
  module.def("find_entry", &find);
  module.def("explain_entry", &explain);
}

}  // namespace kninja::python

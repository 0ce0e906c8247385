#include "driver/library/entries.h"

#include <cmath>

#include "driver/base/process.h"
#include "driver/library/access.h"
#include "driver/library/runtime.h"
#include "driver/library/tuning.h"
#include "driver/plan/explain.h"
#include "driver/remote/guarded.h"
#include "driver/store/maintenance.h"
#include "driver/store/timing_store.h"
#include "rules/spec/expression.h"
#include "rules/tuning/guard.h"

namespace kninja {
namespace jit {
namespace {

constexpr std::string_view kEntryLabel = "entry 1";

/// A Spec in the stored format, which must not follow the public struct if that grows.
struct StoredSpec {
  std::vector<Strings> sources;  ///< Code, file and options.
  Strings flags;
  Strings include_dirs;
  std::map<std::string, std::string> defines;
  Strings link;
  std::string options;
  std::string name;
  std::string directory;

  KNINJA_FIELDS(sources, flags, include_dirs, defines, link, options, name, directory)
};

/// Kernels are kept as specs, so that they are looked up like any others and are never stale.
struct EntryBody {
  std::string payload;
  std::vector<StoredSpec> kernels;
  std::vector<TimingTable> tables;

  KNINJA_FIELDS(payload, kernels, tables)
};

StoredSpec stored_spec(const Spec& spec) {
  StoredSpec stored{{},        spec.flags,   spec.include_dirs, spec.defines,
                    spec.link, spec.options, spec.name,         spec.directory};
  for (const Source& source : spec.sources)
    stored.sources.push_back({source.code, source.file, source.options});
  return stored;
}

Spec spec_from(StoredSpec stored) {
  Spec spec{{},          stored.flags,   stored.include_dirs, stored.defines,
            stored.link, stored.options, stored.name,         stored.directory};
  for (Strings& source : stored.sources) {
    source.resize(3);
    spec.sources.push_back({std::move(source[0]), source[1], source[2]});
  }
  return spec;
}

RecipeKey key_of(const EntryKey& key) { return make_key(kEntryLabel, key.name, key.parts); }
RecipeKey history_of(const EntryKey& key) { return make_key(kEntryLabel, "history", key.name); }

/// A long part, such as a graph, is remembered by its digest.
KeyParts parts_of(const EntryKey& key) {
  constexpr size_t kLongestShown = 60;
  KeyParts parts;
  for (const auto& [name, value] : key.parts) {
    const bool is_shown = value.size() <= kLongestShown && printable(value) == value;
    parts.push_back({in_quotes(name), {is_shown ? cat("'", value, "'") : digest_of(value).hex()}});
  }
  return parts;
}

Expected<Expression> parse_guard(const std::string& guard, Strings& names) {
  return parse_open_expression(trim(guard).empty() ? "1" : guard, names);
}

Expected<bool> guard_holds(const std::string& guard, const GuardValues& given) {
  Strings names;
  KNINJA_ASSIGN(const Expression expression, parse_guard(guard, names));
  std::vector<Value> values;
  for (const std::string& name : names) {
    if (!given.contains(name)) return failure(cat("no value is given for ", in_quotes(name)));
    values.push_back({Value::Type::Integer, given.at(name)});
  }
  KNINJA_ASSIGN(const Value result, evaluate(expression, values));
  return result.truthy();
}

/// Returns the first error, or "". If `tick` throws, the builds are cancelled.
std::string await_all(const std::vector<Future>& futures, const WhileWaiting& tick) {
  try {
    for (const Future& future : futures) {
      while (!future.wait_for(std::chrono::milliseconds(100))) tick();
      future.path();
    }
    return "";
  } catch (const BuildError& error) {
    for (const Future& future : futures) future.cancel();
    return error.what();
  } catch (...) {
    for (const Future& future : futures) future.cancel();
    throw;
  }
}

std::string why_no_entries(const Store& store, const EntryKey& key) {
  std::optional<Strings> nearest;
  for (const PastCompile& past : store.history(history_of(key))) {
    Strings changes = differences(past.parts, parts_of(key));
    if (!nearest || changes.size() < nearest->size()) nearest = std::move(changes);
  }
  if (!nearest) return cat("nothing is stored under the name ", in_quotes(key.name));
  return nearest->empty() ? "its entries were evicted" : join(*nearest, "; ");
}

struct Choice {
  Found found;  ///< Without what is in `body`.
  EntryBody body;
  Strings verdicts;                ///< On each guard that was tried.
  std::optional<size_t> decisive;  ///< The verdict that is also the reason, if one is.
};

Choice choose_stored(const Store& store, const EntryKey& key, const GuardValues& values) {
  Choice choice;
  Found& found = choice.found;
  const std::vector<GuardedEntry> entries = store.guarded_entries(key_of(key));
  for (const GuardedEntry& entry : entries) {
    const std::string guard = "the guard " + in_quotes(entry.guard);
    Expected<bool> holds = guard_holds(entry.guard, values);
    if (!holds) {
      found.status = Found::Status::Bypass;
      choice.decisive = choice.verdicts.size();
      found.reason = choice.verdicts.emplace_back(
          cat(guard, " cannot be decided: ", llvm::toString(holds.takeError())));
    } else if (!*holds) {
      choice.verdicts.push_back(guard + " does not hold");
    } else if (auto body = decode_sealed<EntryBody>(kEntryLabel,
                                                    store.read_blob(entry.body).value_or(""))) {
      store.mark_used(Category::Guarded, key_of(key).digest);
      store.mark_used(Category::Blobs, entry.body);
      found = {.status = Found::Status::Hit,
               .reason = guard + " holds",
               .guard = entry.guard,
               .seconds_saved = entry.seconds};
      return {found, std::move(*body), choice.verdicts};
    } else {
      found.reason = guard + " holds, but its entry was evicted or damaged";
      choice.decisive.reset();
    }
  }
  if (found.reason.empty())
    found.reason = entries.empty() ? why_no_entries(store, key)
                                   : cat("no guard holds for ", shape_label(values),
                                         " (the key has ", counted(entries.size(), "guard"), ")");
  return choice;
}

Choice choose(const EntryKey& key, const GuardValues& values, const Environment& environment) {
  Expected<std::unique_ptr<CacheAccess>> opened = CacheAccess::open(environment);
  if (!opened) return {{Found::Status::Bypass, llvm::toString(opened.takeError())}};
  const CacheAccess& cache = **opened;
  Choice choice = choose_stored(cache.store, key, values);
  if (choice.found.status != Found::Status::Hit && cache.remote) {
    pull_guarded(*cache.remote, cache.store, key_of(key), [&](const GuardedEntry& entry) {
      return value_of(guard_holds(entry.guard, values)).value_or(false);
    });
    choice = choose_stored(cache.store, key, values);
  }
  // A kernel that dispatches needs them in the store.
  for (const TimingTable& table : choice.body.tables) {
    if (table.is_sound()) best_effort(merge_table(cache.store, table));
  }
  return choice;
}

}  // namespace

Error store_entry(const EntryKey& key, const Entry& entry, const Environment& environment,
                  const WhileWaiting& tick) {
  Strings names;
  KNINJA_TRY(
      llvm::handleErrors(parse_guard(entry.guard, names).takeError(), [&](const SpanError& fault) {
        return usage_error(trim(cat("in the guard ", in_quotes(entry.guard), ", at column ",
                                    std::to_string(fault.span.offset + 1), ": ", fault.message(),
                                    "\n", fault.hint)));
      }));
  if (!std::isfinite(entry.seconds) || entry.seconds < 0)
    return usage_error("an entry's seconds must be 0 or more");
  EntryBody body{entry.payload};
  for (const Spec& spec : entry.kernels) body.kernels.push_back(stored_spec(spec));
  for (const TuningKey& timings : entry.timings) {
    KNINJA_ASSIGN(body.tables.emplace_back(), find_table(problem_of(timings), environment));
  }
  KNINJA_ASSIGN(const std::unique_ptr<CacheAccess> cache, CacheAccess::open(environment));
  const bool shares = cache->remote && cache->remote->writes();
  const std::string error =
      await_all(submit_all(entry.kernels, environment, shares ? Hits::Upload : Hits::Take), tick);
  if (!error.empty()) return failure(error);

  const Store& store = cache->store;
  const std::string bytes = seal(kEntryLabel, encode(body));
  GuardedEntry stored{std::string(trim(entry.guard)), digest_of(bytes), entry.seconds, now()};
  for (const GuardedEntry& old : store.guarded_entries(key_of(key)))
    stored.time = std::max(stored.time - 1, std::min(old.time, INT64_MAX - 1)) + 1;
  KNINJA_TRY(store.put_blob(stored.body, bytes));
  KNINJA_TRY(store.add_guarded_entries(key_of(key), {stored}));
  constexpr size_t kKeysRemembered = 32;
  best_effort(store.add_history(history_of(key), {.key = key_of(key), .parts = parts_of(key)},
                                kKeysRemembered));
  if (shares) push_guarded(*cache->remote, store, key_of(key), stored);
  collect_if_full(store);
  return Error::success();
}

Found find_entry(const EntryKey& key, const GuardValues& values, const Environment& environment,
                 const WhileWaiting& tick) {
  const int64_t start = now();
  Choice choice = choose(key, values, environment);
  Found& found = choice.found;
  if (found.status != Found::Status::Hit) return std::move(found);
  std::vector<Spec> specs;
  for (StoredSpec& spec : choice.body.kernels) specs.push_back(spec_from(std::move(spec)));
  found.kernels = submit_all(std::move(specs), environment);
  if (const std::string error = await_all(found.kernels, tick); !error.empty())
    return {Found::Status::Miss, cat(found.reason, ", but a kernel no longer builds: ", error)};
  size_t compiled = 0;
  for (const Future& kernel : found.kernels) compiled += kernel.compiled();
  if (compiled > 0) found.reason += cat("; ", counted(compiled, "kernel"), " had to be compiled");
  found.payload = std::move(choice.body.payload);
  for (const TimingTable& table : choice.body.tables) {
    if (table.is_sound()) found.timings.push_back(timings_of(table));
  }
  found.seconds_saved =
      std::max(0.0, found.seconds_saved - static_cast<double>(now() - start) / 1e9);
  return std::move(found);
}

std::string explain_entry(const EntryKey& key, const GuardValues& values,
                          const Environment& environment) {
  constexpr std::array kStatuses = {"hit: ", "miss: ", "bypass: "};
  const Choice choice = choose(key, values, environment);
  std::string text =
      cat(kStatuses.at(static_cast<size_t>(choice.found.status)), choice.found.reason, "\n");
  for (size_t i = 0; i < choice.verdicts.size(); ++i) {
    if (i != choice.decisive) text += cat("  ", choice.verdicts[i], "\n");
  }
  return text;
}

}  // namespace jit

void store_entry(const EntryKey& key, const Entry& entry) {
  jit::throw_if(jit::store_entry(key, entry, current_environment(), [] {}));
}

Found find_entry(const EntryKey& key, const GuardValues& values) {
  return jit::find_entry(key, values, current_environment(), [] {});
}

std::string explain_entry(const EntryKey& key, const GuardValues& values) {
  return jit::explain_entry(key, values, current_environment());
}

}  // namespace kninja

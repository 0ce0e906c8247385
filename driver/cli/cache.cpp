// cache stats, gc, clear and verify.
#include "driver/adopt/call_log.h"
#include "driver/base/machine.h"
#include "driver/base/scratch.h"
#include "driver/cli/call_tally.h"
#include "driver/cli/commands.h"
#include "driver/job/aux_folder.h"
#include "driver/job/messages.h"
#include "driver/pipeline/pipeline.h"
#include "driver/prefix/prefixes.h"
#include "driver/steps/nvcc_steps.h"
#include "driver/store/maintenance.h"
#include "driver/store/timing_store.h"
#include "rules/elf/comparison.h"
#include "rules/spec/json.h"

namespace kninja {
namespace {

int report_removed(const Usage& removed) {
  write_to_stdout(
      cat("removed ", counted(removed.files, "file"), ", ", size_text(removed.bytes), "\n"));
  return 0;
}

bool is_as_stored(Planner& planner, const Record& stored, const Digest& rebuilt) {
  if (rebuilt == stored.output) return true;
  // Traces and dumps differ from run to run.
  const std::string path = join_path(planner.context().build_dir, object_file(rebuilt));
  const std::string before = object_in(planner.store().read_blob(stored.output).value_or(""));
  const std::string after = object_in(read_if_present(path).value_or("-"));
  // A shared prefix may change how debug information is laid out.
  return before == after ||
         (used_prefix(planner.lookup(), stored) && same_but_for_debug_info(before, after));
}

/// Returns whether all came out the same. A record that did not is removed.
Expected<bool> rebuild_and_compare(const Invoker& invoker, Request request) {
  KNINJA_ASSIGN(const Scratch scratch, Scratch::create(variable(invoker.environment, "TMPDIR")));
  request.build_dir = scratch.path() + "/build";
  KNINJA_ASSIGN(Pipeline pipeline,
                Pipeline::prepare(request, invoker.environment, invoker.program));
  KNINJA_TRY(pipeline.plan_comparison());
  const Plan& plan = pipeline.current_plan();
  std::map<RecipeKey, const Record*> records;
  for (const KernelResult& stored : plan.cached.kernels) records[stored.key] = &stored.record;
  std::map<RecipeKey, bool> is_same;
  std::vector<Failure> failures;
  KNINJA_TRY(pipeline.run({[&](const Edge&, const JobResult& result) {
    for (const KernelResult& kernel : result.kernels) {
      is_same[kernel.key] =
          is_as_stored(pipeline.planner(), *records.at(kernel.key), kernel.record.output);
    }
    append(failures, result.failures);
  }}));
  if (!failures.empty())
    return failure(cat(failures[0].summary, "\n", without_colors(failures[0].output)));

  std::map<RecipeKey, std::string> names;
  for (const PlannedKernel& kernel : pipeline.planner().actions().kernels)
    names[kernel.action.key] = kernel.action.kernel.name;
  size_t different = 0;
  for (const KernelResult& stored : plan.cached.kernels) {
    if (is_same[stored.key]) continue;
    ++different;
    forget_steps(pipeline.planner().store());
    pipeline.planner().store().remove(Category::Records, stored.key.digest);
    const bool removed = pipeline.planner().store().records(stored.key).empty();
    write_to_stdout(cat("differs from a new compile, and is ",
                        removed ? "removed: " : "in a read-only layer: ", names[stored.key], "\n"));
  }
  const size_t skipped = plan.total_kernels - plan.cached.kernels.size();
  write_to_stdout(cat(
      "compiled ", counted(plan.cached.kernels.size(), "kernel"),
      " again: ", std::to_string(different), " different",
      skipped == 0 ? ""
                   : cat("; ", std::to_string(skipped),
                         " not cached, or cached in a batch that this project has only part of"),
      "\n"));
  return different == 0;
}

}  // namespace

Expected<Store> open_store(const Invoker& invoker, bool to_change) {
  KNINJA_ASSIGN(StoreLocation location, locate_store(invoker.environment, ""));
  const std::string chosen = variable(invoker.environment, "KNINJA_CACHE_DIR");
  if (!chosen.empty() && absolute_path(chosen) != location.writable) {
    if (to_change) return failure(cat("the cache '", chosen, "' is read-only"));
    location.writable = absolute_path(chosen);
    location.frozen = true;
    std::erase(location.read_only, location.writable);
  }
  return Store(std::move(location));
}

Expected<int> cache_stats_command(const Invoker& invoker, bool json) {
  KNINJA_ASSIGN(const Store store, open_store(invoker, false));
  const StoreLocation& location = store.location();
  const StoreStats stats = store_stats(store);
  const size_t tuned = problem_names(store).size();
  const CallTally calls(recent_outcomes(location));
  if (json) {
    write_to_stdout(json_line(llvm::json::Object{{"path", json_string(location.writable)},
                                                 {"bytes", stats.usage.bytes},
                                                 {"max_bytes", location.max_size},
                                                 {"files", stats.usage.files},
                                                 {"max_files", location.max_files},
                                                 {"recipes", stats.recipes},
                                                 {"tuned", tuned},
                                                 {"calls", calls.json()},
                                                 {"blobs", stats.blobs}}));
    return 0;
  }
  write_to_stdout(
      cat("cache    ", location.writable, "\n", "size     ", size_text(stats.usage.bytes),
          location.max_size == 0 ? "" : " of " + size_text(location.max_size), "\n", "files    ",
          std::to_string(stats.usage.files),
          location.max_files == 0 ? "" : " of " + std::to_string(location.max_files), "\n",
          "recipes  ", std::to_string(stats.recipes), "\n", "blobs    ",
          std::to_string(stats.blobs), "\n", "tuned    ", counted(tuned, "problem"), "\n"));
  for (const std::string& layer : location.read_only)
    write_to_stdout(cat("layer    ", layer, " (read-only)\n"));
  std::string_view label = "recent   ";
  for (const std::string& line : calls.counts())
    write_to_stdout(cat(std::exchange(label, "         "), line, "\n"));
  return 0;
}

Expected<int> cache_gc_command(const Invoker& invoker) {
  KNINJA_ASSIGN(const Store store, open_store(invoker, true));
  Scratch::sweep(variable(invoker.environment, "TMPDIR"));
  return report_removed(collect(store));
}

Expected<int> cache_clear_command(const Invoker& invoker) {
  KNINJA_ASSIGN(const Store store, open_store(invoker, true));
  forget_outcomes(store.location());
  return report_removed(clear(store));
}

Expected<int> cache_verify_command(const Invoker& invoker, const std::optional<Request>& rebuild) {
  KNINJA_ASSIGN(const Store store, open_store(invoker, false));
  const Verification result = verify(store);
  for (const std::string& path : result.damaged)
    write_to_stdout(cat(is_file(path) ? "damaged: " : "damaged, and removed: ", path, "\n"));
  write_to_stdout(
      cat("checked ", counted(result.checked, "file"), ": ",
          result.damaged.empty() ? "all whole" : std::to_string(result.damaged.size()) + " damaged",
          "\n"));
  bool same = true;
  if (rebuild) {
    KNINJA_ASSIGN(same, rebuild_and_compare(invoker, *rebuild));
  }
  return result.damaged.empty() && same ? 0 : 1;
}

}  // namespace kninja

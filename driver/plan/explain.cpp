#include "driver/plan/explain.h"

#include "driver/compile/surveyor.h"
#include "driver/link/link_job.h"
#include "driver/link/outputs.h"
#include "driver/prefix/prefixes.h"
#include "rules/source/includes.h"

namespace kninja {
namespace {

Strings missing_from(const Strings& values, const Strings& others) {
  Strings missing;
  for (const std::string& value : values) {
    if (!value.empty() && std::ranges::count(others, value) == 0) missing.push_back(value);
  }
  return missing;
}

std::string describe_change(const std::string& name, const Strings& before, const Strings& now) {
  const Strings& either = now.empty() ? before : now;
  if (either.size() == 1 && Digest::from_hex(either[0])) {
    return cat(name, before.empty() ? " is new" : now.empty() ? " is no longer used" : " changed");
  }
  Strings parts;
  if (const Strings added = missing_from(now, before); !added.empty())
    parts.push_back("added " + join(added, " "));
  if (const Strings removed = missing_from(before, now); !removed.empty())
    parts.push_back("removed " + join(removed, " "));
  return cat(name, " changed: ", parts.empty() ? "their order" : join(parts, ", "));
}

class Explainer {
 public:
  explicit Explainer(Planner& planner)
      : planner_(planner), actions_(planner.actions()), records_(planner.look_up()) {}

  Expected<std::string> run() {
    KNINJA_ASSIGN(const std::vector<Batch> batches, planner_.batches_of_missing(records_));
    for (const Batch& batch : batches) KNINJA_TRY(try_batch(batch));
    std::string text;
    for (const PlannedLibrary& library : actions_.libraries) text += describe_library(library);
    return text;
  }

 private:
  Error try_batch(const Batch& batch) {
    const CompileJob job = planner_.job_for(batch);
    if (is_generator(job.setup.language)) return Error::success();
    std::vector<Member> members;
    for (const KernelAction& action : job.actions)
      members.push_back({&action.kernel, make_outline(action.kernel), action.alone_reason});
    std::vector<Members> pending(1);
    for (Member& member : members) pending[0].push_back(&member);
    while (!pending.empty()) {
      const Members group = std::move(pending.back());
      pending.pop_back();
      if (group.size() == 1) continue;
      KNINJA_ASSIGN(Compiler compiler, Compiler::create(job, {}));
      KNINJA_ASSIGN(const Survey found, survey(compiler, job.setup, group));
      append(pending, found.groups);
      for (Member* member : found.failed ? group : Members())
        member->obstacle = Cause::BatchNotPreprocessed;
      for (const Member* member : found.accepted)
        batch_sizes_[batch[member - members.data()]] = found.accepted.size();
    }
    for (size_t i = 0; i < batch.size(); ++i)
      actions_.kernels[batch[i]].action.alone_reason = members[i].obstacle;
    return Error::success();
  }

  /// The nearest record is the one with the fewest differences.
  Strings reasons_to_compile(const PlannedKernel& kernel) {
    std::optional<Strings> nearest;
    const auto consider = [&](Strings reasons) {
      if (!nearest || reasons.size() < nearest->size()) nearest = std::move(reasons);
    };
    const Store& store = planner_.store();
    for (const Record& record : store.records(kernel.action.key)) {
      const Strings changes = planner_.lookup().changes(record);
      consider(changes.empty() ? Strings{"it is cached only as part of a batch that cannot be used"}
                               : changes);
    }
    if (nearest) return *nearest;
    for (const PastCompile& past : store.history(kernel.action.history_name)) {
      if (past.key == kernel.action.key) {
        return {past.uncached_reason.empty() ? "its record was evicted"
                                             : "not cached: " + past.uncached_reason};
      }
      const auto setup = decode<KeyParts>(store.read_blob(past.setup).value_or(""));
      Strings reasons =
          setup ? differences(*setup, actions_.setups[kernel.job].setup_parts) : Strings();
      append(reasons, differences(past.parts, kernel.action.parts));
      consider(reasons.empty() ? Strings{"its toolchain or flags changed"} : reasons);
    }
    Strings reasons = nearest.value_or(Strings{"the cache has nothing like it"});
    if (planner_.context().source_date_epoch.empty() &&
        scan_includes(kernel.action.kernel.text).mentions_clock) {
      reasons.push_back(cat("not cached: ", describe(Cause::UsesClock)));
    }
    return reasons;
  }

  std::string describe_kernel(size_t index) {
    const PlannedKernel& kernel = actions_.kernels[index];
    const std::optional<Record>& record = records_[index];
    const size_t batch_size = record ? record->batch_size : batch_sizes_[index];
    const std::string alone = record ? record->alone_reason : describe(kernel.action.alone_reason);
    std::string text = cat(
        "  ", kernel.action.kernel.name, record ? ": cached" : ": would be compiled",
        batch_size > 1 ? cat(", in a batch of ", std::to_string(batch_size)) : "",
        record && used_prefix(planner_.lookup(), *record) ? ", with a shared prefix" : "", "\n");
    for (const std::string& reason : record ? Strings() : reasons_to_compile(kernel))
      text += cat("    ", reason, "\n");
    if (batch_size <= 1 && !kernel.action.is_support &&
        !is_generator(actions_.setups[kernel.job].setup.language))
      text +=
          cat("    not batched: ", alone.empty() ? "it was the only one left of its batch" : alone,
              "\n");
    return text;
  }

  std::string describe_link(const PlannedLibrary& library, size_t missing) {
    if (missing > 0)
      return cat(std::to_string(missing), " of ", counted(library.kernels.size(), "kernel"),
                 " to compile, then a link");
    LinkInputs inputs;
    for (const size_t index : library.kernels) inputs.members.push_back(&*records_[index]);
    for (const std::string& sibling : library.job.siblings) {
      if (!linked_.contains(sibling))
        return cat("nothing to compile; would be linked after ", sibling);
      inputs.siblings.push_back({sibling, linked_[sibling]});
    }
    const RecipeKey key = link_key(library.job, inputs);
    if (const auto record = planner_.lookup().find(key)) {
      linked_[library.job.setup.name] = library_digest(library.job, record->output);
      return "cached";
    }
    const std::vector<Record> earlier = planner_.store().records(key);
    const std::vector<PastCompile> past = planner_.store().history(link_history_name(library.job));
    const Strings reasons = !earlier.empty() ? planner_.lookup().changes(earlier[0])
                            : !past.empty()  ? differences(past[0].parts, library.job.parts)
                                             : Strings();
    return "nothing to compile; would be linked: " +
           (reasons.empty() ? "these kernels have not been linked together" : join(reasons, ", "));
  }

  std::string describe_library(const PlannedLibrary& library) {
    std::string kernels;
    size_t missing = 0;
    for (const size_t index : library.kernels) {
      kernels += describe_kernel(index);
      missing += records_[index] ? 0 : 1;
    }
    return cat(library.job.setup.name, ": ", describe_link(library, missing), "\n", kernels);
  }

  Planner& planner_;
  Actions& actions_;
  std::vector<std::optional<Record>> records_;
  std::map<size_t, size_t> batch_sizes_;
  std::map<std::string, Digest> linked_;
};

}  // namespace

Strings differences(const KeyParts& before, const KeyParts& now) {
  std::map<std::string, std::pair<Strings, Strings>> values;
  for (const KeyPart& part : before) append(values[part.name].first, part.values);
  for (const KeyPart& part : now) append(values[part.name].second, part.values);
  Strings changes;
  for (const auto& [name, pair] : values) {
    if (pair.first != pair.second)
      changes.push_back(describe_change(name, pair.first, pair.second));
  }
  return changes;
}

Expected<std::string> explain(Planner& planner) { return Explainer(planner).run(); }

}  // namespace kninja

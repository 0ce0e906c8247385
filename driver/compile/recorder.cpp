#include "driver/compile/recorder.h"

#include "driver/inputs/publish.h"
#include "driver/job/aux_folder.h"

namespace kninja {

Expected<JobResult> record_compiled(const CompileJob& job, const Store& store, Compiled compiled,
                                    Observer& observer) {
  compiled.observers.resize(compiled.actions.size(), &observer);
  const std::string changed = first_changed(job.declared);
  for (Observer* own : compiled.observers) {
    if (!changed.empty()) own->refuse({Cause::ChangedMeanwhile, changed});
    if (job.uncached_reason) own->refuse(job.uncached_reason);
  }
  if (const std::string& folder = compiled.actions[0]->kernel.aux_folder; !folder.empty())
    compiled.object = pack_output(compiled.object, read_aux_folder(folder));
  const Digest digest = digest_of(compiled.object);
  const std::string path = join_path(job.context.build_dir, object_file(digest));
  KNINJA_TRY(write_file(path, compiled.object));

  const size_t count = compiled.actions.size();
  const uint64_t share = std::max<int64_t>(compiled.nanoseconds, 0) / 1000 / count;
  JobResult result;
  for (size_t i = 0; i < count; ++i) {
    Record& record = compiled.records[i];
    record.output = digest;
    record.batch_size = count;
    record.batch_position = i;
    record.microseconds = share;
    record.peak_memory = compiled.peak_memory;
    result.kernels.push_back(
        {compiled.actions[i]->key, std::move(record), true, compiled.actions[i]->is_support});
  }
  if (job.mode == CompileMode::Compare) return result;

  std::map<const Observer*, std::vector<std::pair<RecipeKey, Record*>>> records;
  for (size_t i = 0; i < count; ++i) {
    const Observer* own = compiled.observers[i];
    if (!own->refusal()) {
      records[own].emplace_back(result.kernels[i].key, &result.kernels[i].record);
    } else {
      result.messages.push_back(cat("kninja: ", compiled.actions[i]->kernel.name,
                                    " is not cached: ", describe(own->refusal()), "\n"));
    }
  }
  for (const auto& [own, alike] : records) {
    if (Error error = publish(store, *own, path, alike)) {
      result.messages.push_back(unstored_warning(std::move(error)));
      break;
    }
  }
  const std::string setup = encode(job.setup_parts);
  const Digest setup_digest = digest_of(setup);
  best_effort(store.put_blob(setup_digest, setup));
  for (size_t i = 0; i < count; ++i) {
    const KernelAction& action = *compiled.actions[i];
    best_effort(store.add_history(action.history_name, {action.key, setup_digest, action.parts,
                                                        describe(compiled.observers[i]->refusal()),
                                                        share, compiled.peak_memory}));
  }
  return result;
}

std::string shell_prefix(const JobContext& context) {
  std::string prefix = cat("cd ", shell_quote(context.root), " && ");
  for (const auto& [name, value] : context.tool_environment) {
    if (!is_one_of(name, {"PATH", "HOME", "LC_ALL"}))
      prefix += cat(name, "=", shell_quote(value), " ");
  }
  return prefix;
}

}  // namespace kninja

#include "driver/adopt/call_hit.h"

#include "driver/plan/explain.h"
#include "driver/remote/records.h"
#include "rules/adopt/own_path.h"

namespace kninja {

Expected<bool> CallFinder::complete(CallHit& hit) {
  const Call& call = recipe_.call;
  CallResult& result = hit.result;
  const bool has_moved = !result.unchecked_paths.empty() &&
                         result.unchecked_paths != variable(recipe_.variables, kMacroPaths);
  Strings& headers = result.headers(call.depfile);
  const bool lacks_headers = !call.depfile.path.empty() && headers.empty();
  if (result.files.size() != call.outputs.size()) return false;
  if (!has_moved && !lacks_headers) return true;

  KNINJA_ASSIGN(CallRunner runner, CallRunner::create(recipe_));
  if (has_moved) {
    KNINJA_ASSIGN(const std::optional<std::string> text, runner.expansion());
    saw_paths_ = !text || shows_path(*text, recipe_.place.shown_roots());
    if (saw_paths_) return false;
    result.unchecked_paths.clear();
  }
  if (lacks_headers) {
    KNINJA_ASSIGN(headers, runner.ask_for_headers(call.depfile.with_system));
    if (headers.empty()) return false;
    for (std::string& path : headers) path = recipe_.place.roots().hide_path(path);
  }
  // So that the next call need not ask again.
  const std::string bytes = encode(result);
  hit.record.output = digest_of(bytes);
  if (!llvm::errorToBool(store_.put_blob(hit.record.output, bytes)))
    best_effort(store_.add_record(recipe_.key, hit.record));
  return true;
}

Expected<std::optional<CallHit>> CallFinder::find() {
  while (std::optional<Record> record = lookup_.find(recipe_.key)) {
    lookup_.distrust(record->output);
    auto result = decode<CallResult>(store_.read_blob(record->output).value_or(""));
    if (!result) continue;
    CallHit hit{std::move(*record), std::move(*result)};
    KNINJA_ASSIGN(const bool serves, complete(hit));
    if (serves) return hit;
  }
  return std::nullopt;
}

void CallFinder::pull(Remote& remote) {
  RecordPuller(remote, store_, lookup_, {}).pull({{recipe_.key, Lookup::Batched::Allowed}});
}

void CallFinder::explain_miss(Outcome& outcome) {
  std::optional<Strings> nearest;
  const auto consider = [&](Strings changes) {
    if (!nearest || changes.size() < nearest->size()) nearest = std::move(changes);
  };
  constexpr size_t kMostCompared = 3;
  std::vector<Record> records = store_.records(recipe_.key);
  records.resize(std::min(records.size(), kMostCompared));
  const auto holds_but_for_paths = [&](const Input& input) {
    return recipe_.place.variables().contains(input.name) || lookup_.holds(input);
  };
  for (const Record& record : records) {
    Strings changes = lookup_.changes(record);
    if (changes.empty()) {
      changes = {saw_paths_ ? cat(kMacroPaths, " changed") : "its result was evicted or damaged"};
      outcome.missed_for_paths |= saw_paths_;
    } else if (const std::optional<Inputs> inputs = lookup_.load(record.inputs)) {
      outcome.missed_for_paths |= std::ranges::all_of(*inputs, holds_but_for_paths);
    }
    consider(std::move(changes));
  }
  for (const PastCompile& past :
       records.empty() ? store_.history(recipe_.history_name) : std::vector<PastCompile>()) {
    consider(past.key != recipe_.key        ? differences(past.parts, recipe_.parts)
             : past.uncached_reason.empty() ? Strings{"its result was evicted"}
                                            : Strings{"not cached: " + past.uncached_reason});
  }
  constexpr size_t kMostTold = 8;
  outcome.changes = nearest.value_or(Strings{"the cache has nothing like it"});
  if (const size_t count = outcome.changes.size(); count > kMostTold) {
    outcome.changes.resize(kMostTold);
    outcome.changes.back() = cat("and ", counted(count - kMostTold + 1, "other change"));
  }
  for (std::string& change : outcome.changes)
    change = printable(recipe_.place.roots().show(change));
}

Expected<ProcessResult> serve(const Recipe& recipe, CallHit& hit) {
  const Call& call = recipe.call;
  const CallRoots& roots = recipe.place.roots();
  // The object comes last, so that a build that is killed meanwhile makes the call again.
  if (!call.depfile.path.empty()) {
    Strings& headers = hit.result.headers(call.depfile);
    for (std::string& path : headers) path = roots.show(path);
    KNINJA_TRY(
        write_file(call.depfile.path, depfile_text(call.depfile, headers, recipe.tool.toolchain)));
  }
  for (size_t i = call.outputs.size(); i-- > 0;)
    KNINJA_TRY(write_file(call.outputs[i], hit.result.files[i]));
  return ProcessResult{.out = roots.show(hit.result.out), .err = roots.show(hit.result.err)};
}

}  // namespace kninja

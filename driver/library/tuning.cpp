#include "driver/library/tuning.h"

#include "driver/base/process.h"
#include "driver/job/messages.h"
#include "driver/library/access.h"
#include "driver/library/outcome.h"
#include "driver/library/spec_tree.h"
#include "driver/plan/tuned_set.h"
#include "driver/remote/timings.h"
#include "rules/spec/span_error.h"
#include "rules/tuning/timings_json.h"

namespace kninja {
namespace jit {

Problem problem_of(const TuningKey& key) {
  return {key.kernel, key.toolchain, key.device, key.shape, key.precision, key.tag};
}

Timings timings_of(const TimingTable& table) {
  std::set<std::string> seen;
  std::vector<Measurement> newest;
  std::ranges::copy_if(table.measurements, std::back_inserter(newest),
                       [&](const Measurement& m) { return seen.insert(m.candidate).second; });
  std::ranges::stable_sort(newest, is_better);
  Timings all{
      std::apply([](const auto&... field) { return TuningKey{field...}; }, table.problem.fields())};
  for (const Measurement& m : newest)
    all.timings.push_back(
        {m.candidate, m.seconds, m.config, verdict_name(m.verdict), m.spread, m.samples, m.detail});
  return all;
}

Expected<Tuning> tune(const Spec& spec, const TuneOptions& options, const Environment& environment,
                      const PrepareTrial& prepare) {
  const std::string root = absolute_path(spec.directory.empty() ? "." : spec.directory);
  KNINJA_ASSIGN(LibrarySpec library, library_of(spec, root));
  KNINJA_ASSIGN(const std::shared_ptr<const Scratch> folder, loadable_folder(environment));
  TuneRequest request{{.build_dir = folder->path()}, without_failed_remote(environment)};
  KNINJA_ASSIGN(request.program, find_own_program());
  request.mode = options.force ? TuneMode::Force : TuneMode::Complete;
  if (options.on_progress) request.say = options.on_progress;
  if (options.is_cancelled) request.is_cancelled = options.is_cancelled;
  request.prepare = prepare;
  Tuning tuning;
  MessageWriter messages(false, [&](std::string_view text) { tuning.warnings += text; });
  request.report = [&](const JobResult& result) {
    note_remote_failure(result.remote_faults);
    messages.report(result);
  };
  KNINJA_ASSIGN(const TuningReport report, tune_project(request, {root, {std::move(library)}}));
  for (const ShapeReport& shape : report.shapes) {
    if (shape.variants > 0 && shape.winner() == nullptr)
      return failure(cat("no variant of ", shape.title(), " is right\n", report_table(report)));
  }
  for (const ShapeReport& shape : report.shapes) tuning.shapes.push_back(timings_of(shape.table));
  tuning.compiled = report.compiled;
  tuning.measured = report.measured();
  tuning.table = report_table(report);
  tuning.html = report_html(report);
  return tuning;
}

Error put_timings(const Timings& timings, const Environment& environment) {
  TimingTable table{problem_of(timings.key)};
  for (const Timing& timing : timings.timings) {
    const std::string name = in_quotes(timing.candidate);
    const std::optional<Verdict> verdict = verdict_from_name(timing.status);
    if (!verdict)
      return usage_error(
          cat("the status of ", name, " is ", in_quotes(timing.status), "; ",
              suggestion(timing.status, {kVerdictNames.begin(), kVerdictNames.end()})));
    KNINJA_ASSIGN(const std::string config, tidy_config("the config of " + name, timing.config));
    const Measurement& added = table.measurements.emplace_back(
        Measurement{timing.candidate, config, *verdict, timing.seconds, timing.spread,
                    timing.samples, timing.detail});
    if (!TimingTable{{}, {added}}.is_sound())
      return usage_error(cat("the seconds and spread of ", name,
                             " must be from 0 to 1e9; for one that failed, give a status"));
  }
  KNINJA_ASSIGN(const std::unique_ptr<CacheAccess> cache, CacheAccess::open(environment));
  KNINJA_TRY(add_table(cache->store, table));
  if (cache->remote) push_tables(*cache->remote, cache->store, {table.problem});
  return Error::success();
}

Expected<TimingTable> find_table(const Problem& problem, const Environment& environment) {
  KNINJA_ASSIGN(const std::unique_ptr<CacheAccess> cache, CacheAccess::open(environment));
  const Digest name = problem_name(problem);
  if (cache->remote && !read_table(cache->store, name))
    pull_tables(*cache->remote, cache->store, {problem});
  TimingTable table = read_table(cache->store, name).value_or(TimingTable{problem});
  KNINJA_ASSIGN(const std::vector<TimingTable> shipped, shipped_tables(environment));
  for (const TimingTable& other : shipped) {
    if (other.problem == problem) table.merge(other);
  }
  return table;
}

}  // namespace jit

Tuning tune(const Spec& spec, const TuneOptions& options) {
  return jit::or_throw(jit::tune(spec, options, current_environment()));
}

void put_timings(const Timings& timings) {
  jit::throw_if(jit::put_timings(timings, current_environment()));
}

Timings get_timings(const TuningKey& key) {
  return jit::timings_of(
      jit::or_throw(jit::find_table(jit::problem_of(key), current_environment())));
}

}  // namespace kninja

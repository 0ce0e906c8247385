// kninja build, for a compilation database.
#include "driver/base/machine.h"
#include "driver/base/variables.h"
#include "driver/cli/call_session.h"
#include "driver/cli/call_tally.h"
#include "driver/cli/calls.h"
#include "driver/cli/progress.h"
#include "driver/cli/reports.h"
#include "driver/database/call_plan.h"
#include "driver/pipeline/build_dir.h"
#include "rules/spec/json.h"

namespace kninja {
namespace {

/// Only what running Ninja needs. The launcher reads the rest from the environment.
Expected<JobContext> context_for_calls(const Request& request, const Environment& environment) {
  // Ninja runs in a folder of its own, since -B may be that of the project's own Ninja and its
  // logs.
  JobContext context{.build_dir = cat(request.build_dir, "/", kPrivateFolder, "/calls")};
  context.jobs = request.jobs;
  context.keeps_going = request.keeps_going;
  if (context.jobs == 0) {
    KNINJA_ASSIGN(context.jobs, whole_number(environment, "MAX_JOBS", 4096));
  }
  if (context.jobs == 0) context.jobs = usable_cores();
  context.local_jobs = context.jobs;
  KNINJA_ASSIGN(context.cluster, cluster_settings(environment));
  return context;
}

/// The report of `wrap`, with the keys that the build of a manifest has.
std::string database_json(const CallTally& tally, size_t listed_calls) {
  const auto total = static_cast<int64_t>(listed_calls);
  const auto cached = static_cast<int64_t>(tally.cached());
  llvm::json::Object object = tally.json();
  object["libraries"] = llvm::json::Object();
  object["kernels"] =
      llvm::json::Object{{"total", total}, {"cached", cached}, {"compiled", total - cached}};
  return json_line(std::move(object));
}

}  // namespace

Expected<int> build_database_command(const Invoker& invoker, const Request& request,
                                     const BuildOutput& output) {
  const int64_t start = now();
  KNINJA_ASSIGN(const std::vector<ListedCall> listed_calls, read_database(request.manifest));
  KNINJA_ASSIGN(JobContext context, context_for_calls(request, invoker.environment));
  KNINJA_ASSIGN(const CallSession session, CallSession::open(invoker.environment));
  Environment environment = session.environment();
  // For the job slots that each call takes.
  environment["MAX_JOBS"] = std::to_string(context.jobs);
  KNINJA_ASSIGN(const LockFile lock, lock_build_dir(context.build_dir));
  const std::string work_folder = join_path(context.build_dir, kWorkFolder);
  remove_tree(work_folder);
  KNINJA_TRY(make_directories(work_folder));

  std::vector<CallJob> jobs;
  jobs.reserve(listed_calls.size());
  for (const ListedCall& listed : listed_calls)
    jobs.push_back(make_call_job(listed, invoker.colors()));
  KNINJA_ASSIGN(const Plan plan,
                plan_calls(std::move(jobs), context.build_dir, environment, context.jobs));

  std::string warning;
  const auto bridge = plan.edges.empty() ? std::nullopt : join_cluster(context, warning);
  if (!warning.empty()) environment.erase("KNINJA_CLUSTER");
  write_to_stderr(warning);
  Progress progress(invoker, plan, start, "source");
  Error error = plan.edges.empty() ? Error::success()
                                   : run_ninja(plan, context, invoker.program, environment, lock,
                                               progress.listener());
  progress.clear();
  remove_tree(work_folder);
  if (error) return error;

  const JobResult& results = progress.results();
  write_to_stderr(slowest_text(results.events, now() - start));
  const CallTally tally(session.finish());
  write_to_stderr(listed_calls.empty() ? cat("kninja: '", request.manifest, "' has no calls\n")
                  : is_switched_on(environment, kMapPathsSwitch)
                      ? tally.summary("")
                      : tally.summary(cat(kMapPathsSwitch, "=1, like wrap's --map-paths,")));
  for (const Failure& failed : results.failures)
    write_to_stderr(cat("kninja: error: ", failed.summary, "\n"));
  if (!output.trace.empty()) KNINJA_TRY(write_trace(output.trace, results.events, start));
  if (!results.failures.empty()) return kFailed;
  if (output.json) write_to_stdout(database_json(tally, listed_calls.size()));
  return 0;
}

}  // namespace kninja

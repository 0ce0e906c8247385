#include "driver/database/call_plan.h"

#include "driver/base/interrupt.h"

namespace kninja {
namespace {

struct PendingCall {
  const CallJob* job;
  Edge edge;
  uint64_t microseconds = 0;  ///< What it took last time, or 0.
  uint64_t source_size = 0;
};

bool makes_precompiled_header(const CallJob& job) {
  return job.output.ends_with(".gch") || job.output.ends_with(".pch");
}

/// A call with no time is given one by its source's size, at the rate of those that have one.
void sort_slowest_first(std::vector<PendingCall>& calls) {
  double time = 1;
  double size = 1;
  for (const PendingCall& call : calls) {
    time += static_cast<double>(call.microseconds);
    size += static_cast<double>(call.microseconds == 0 ? 0 : call.source_size);
  }
  std::ranges::stable_sort(calls, std::greater(), [&](const PendingCall& call) {
    return call.microseconds != 0 ? static_cast<double>(call.microseconds)
                                  : static_cast<double>(call.source_size) * time / size;
  });
}

}  // namespace

Expected<Plan> plan_calls(std::vector<CallJob> jobs, const std::string& build_dir,
                          const Environment& environment, unsigned at_once) {
  // A database does not say which calls read a precompiled header, so all wait for those.
  std::stable_partition(jobs.begin(), jobs.end(), makes_precompiled_header);
  Strings header_jobs;
  // Calls with one output run in the database's order, so the last one's is left.
  std::map<std::string, std::string> last_writers;

  Plan plan{.total_kernels = jobs.size()};
  std::vector<PendingCall> pending;
  std::vector<const CallJob*> misses;
  for (const CallJob& job : jobs) {
    KNINJA_TRY(check_interrupt());
    Edge edge{cat(kCallPrefix, std::to_string(pending.size())), job.name, header_jobs, 1};
    const std::string output = job.output.empty() ? "" : absolute_path(job.output);
    if (const auto writer = last_writers.find(output); writer != last_writers.end())
      edge.after.push_back(writer->second);
    // The edge reports what cannot be foreseen, such as a missing compiler.
    const Outcome outcome = value_of(foresee_job(job, environment)).value_or(Outcome());
    if (outcome.kind == Outcome::Kind::Cached && edge.after.empty()) {
      plan.cached.add(do_call_job(job, environment));
      continue;
    }
    if (outcome.kind == Outcome::Kind::Compiled) misses.push_back(&job);
    if (makes_precompiled_header(job)) header_jobs.push_back(edge.job);
    if (!output.empty()) last_writers[output] = edge.job;
    pending.push_back({&job, std::move(edge),
                       outcome.kind == Outcome::Kind::Compiled ? outcome.microseconds : 0,
                       stamp_of(job.source).value_or(Stamp()).size});
  }

  announce_jobs(misses, environment, at_once);
  sort_slowest_first(pending);
  for (PendingCall& call : pending) {
    KNINJA_TRY(write_work_file(join_path(build_dir, job_file(call.edge.job)), *call.job));
    plan.edges.push_back(std::move(call.edge));
  }
  return plan;
}

}  // namespace kninja

#include "driver/pipeline/supervisor.h"

#include "driver/base/long_wait.h"
#include "driver/base/process.h"
#include "driver/pipeline/graph.h"

namespace kninja {
namespace {

/// Away from a terminal Ninja prints this and an edge's description when the edge ends.
constexpr std::string_view kStatusPrefix = "kninja-ended ";

}  // namespace

Expected<std::string> find_ninja(const Environment& environment) {
  for (const std::string& name :
       Strings{variable(environment, "KNINJA_NINJA"), "ninja", "ninja-build"}) {
    if (auto path = find_program(name, variable(base_tool_environment(environment), "PATH")))
      return *path;
  }
  return failure("ninja was not found on PATH: install it (on Debian: ninja-build)");
}

Error run_ninja(const Plan& plan, const JobContext& context, const std::string& program,
                const Environment& environment, const LockFile& lock, const Listener& listener) {
  KNINJA_ASSIGN(const std::string ninja, find_ninja(environment));
  const std::string graph = cat(kWorkFolder, "/run.ninja");
  KNINJA_TRY(write_file(join_path(context.build_dir, graph), supervised_graph(plan, program)));

  std::map<std::string, const Edge*, std::less<>> pending;
  for (const Edge& edge : plan.edges) pending[edge.job] = &edge;
  bool failed = false;
  std::string unread;
  std::string other_output;
  std::set<std::string> waits;
  const auto on_line = [&](std::string_view line) {
    if (line.starts_with(kWaitingPrefix)) {
      if (waits.emplace(line).second) say_at_once(line);
      return;
    }
    const auto ended = line.starts_with(kStatusPrefix)
                           ? pending.find(line.substr(kStatusPrefix.size()))
                           : pending.end();
    if (ended == pending.end()) {
      if (!starts_with_any(line, {"ninja: build stopped", "exec "}))
        other_output += cat(line, "\n");
      return;
    }
    const auto result = value_of(
        read_work_file<JobResult>(join_path(context.build_dir, result_file(ended->first))));
    if (!result) return;
    failed |= !result->failures.empty();
    listener.on_result(*ended->second, *result);
    pending.erase(ended);
  };

  Process command{
      {ninja, "-f", graph, "-j", std::to_string(context.jobs)}, context.build_dir, environment};
  if (context.keeps_going) append(command.argv, {"-k", "0"});
  command.environment["NINJA_STATUS"] = kStatusPrefix;
  command.is_supervisor = true;
  command.stop = listener.stop;
  command.inherited_fd = lock.fd();
  command.on_output = [&](std::string_view piece) {
    unread += piece;
    const size_t end = unread.rfind('\n') + 1;
    for (const std::string_view line : split(std::string_view(unread).substr(0, end), "\n"))
      on_line(line);
    unread.erase(0, end);
    listener.on_tick();
  };
  KNINJA_ASSIGN(const ProcessResult run, run_process(command));
  if (failed || pending.empty()) return Error::success();
  return failure(cat("a build step ended without a result",
                     run.signal != 0 ? ", because Ninja was killed" : "", "\n",
                     trim(other_output + run.err)));
}

}  // namespace kninja

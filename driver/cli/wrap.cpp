// kninja wrap: runs a build with the library of driver/intercept preloaded, and sums up.
#include <llvm/Support/raw_ostream.h>

#include "driver/base/machine.h"
#include "driver/base/variables.h"
#include "driver/cli/call_session.h"
#include "driver/cli/call_tally.h"
#include "driver/cli/calls.h"
#include "driver/cli/foreground.h"
#include "driver/cli/reports.h"
#include "driver/cluster/bridge.h"
#include "driver/database/call_job.h"
#include "driver/intercept/intercept.h"
#include "driver/job/messages.h"
#include "rules/spec/json.h"

namespace kninja {
namespace {

constexpr std::string_view kInterceptLibrary = "libkninja-intercept.so";

Error missing_part(const std::string& path) {
  return failure(cat("this kninja is incomplete: there is no '", path, "'; install it again"));
}

/// A path that LD_PRELOAD can hold: the loader splits that at spaces and colons, and expands '$'.
Expected<std::string> preloadable_library(std::string_view bin, const std::string& scratch) {
  std::string path;
  // The build tree and the wheel have the first. An installation may have its own layout.
  for (const char* lib : {"../lib", KNINJA_LIB_FROM_PROGRAM}) {
    if (!is_file(path)) path = absolute_path(cat(bin, "/", lib, "/kninja/", kInterceptLibrary));
  }
  if (!is_file(path)) return missing_part(path);
  if (!contains_any(path, {" ", ":", "$"})) return path;
  const std::string link = join_path(scratch, kInterceptLibrary);
  KNINJA_TRY(set_link(link, path).takeError());
  return link;
}

Expected<Environment> intercepting_environment(const Invoker& invoker, const CallSession& session) {
  Environment environment = session.environment();
  const std::string_view bin = parent_path(invoker.program);
  const std::string launcher = join_path(bin, "kninja-cc");
  if (!is_file(launcher)) return missing_part(launcher);
  environment[KNINJA_WRAP_LAUNCHER_VARIABLE] = launcher;

  // The user's libraries stay first, as a sanitizer's must. That of an outer wrap goes.
  Strings libraries;
  for (const std::string_view library : split(environment["LD_PRELOAD"], " :")) {
    if (file_name(library) != kInterceptLibrary) libraries.emplace_back(library);
  }
  KNINJA_ASSIGN(libraries.emplace_back(), preloadable_library(bin, session.folder()));
  environment["LD_PRELOAD"] = join(libraries, ":");

  std::string& options = environment["ASAN_OPTIONS"];
  if (!contains(options, KNINJA_WRAP_ASAN_OPTION))
    options = cat(KNINJA_WRAP_ASAN_OPTION, options.empty() ? "" : ":", options);
  return environment;
}

/// In place rather than by renaming, since it may be /dev/stdout or a pipe.
bool write_wrap_report(const std::string& path, const CallTally& tally) {
  std::error_code error;
  llvm::raw_fd_ostream out(path, error);
  if (!error) {
    out << json_line(tally.json());
    out.flush();
    error = out.error();
    out.clear_error();
  }
  if (error)
    write_to_stderr(cat("kninja: error: cannot write '", path, "': ", error.message(), "\n"));
  return !error;
}

/// A call that is passed through takes the launcher's place, so only its start is known.
TraceEvent event_of(const Outcome& outcome) {
  const auto after = [&](uint64_t microseconds) {
    return outcome.began + static_cast<int64_t>(microseconds) * 1000;
  };
  const std::string file =
      outcome.source.empty() ? "" : shown_path(outcome.directory, outcome.source);
  if (outcome.kind == Outcome::Kind::Passed)
    return {"pass through: " + reason_text(outcome), file, outcome.began, outcome.began};
  return {cat(outcome.kind == Outcome::Kind::Cached ? "copy " : "compile ", file), file,
          after(outcome.waited_microseconds), after(outcome.microseconds), outcome.steps};
}

bool write_wrap_trace(const std::string& path, std::vector<TraceEvent> events, int64_t start) {
  Error error = write_trace(path, std::move(events), start);
  if (!error) return true;
  write_to_stderr(cat("kninja: error: ", llvm::toString(std::move(error)), "\n"));
  return false;
}

/// Gives a build that has no -j of its own enough jobs to fill the cluster.
Expected<std::optional<Bridge>> widen_for_cluster(Environment& environment, Strings& command) {
  JobContext context;
  KNINJA_ASSIGN(context.cluster, cluster_settings(environment));
  if (context.cluster.address.empty()) return std::nullopt;
  context.local_jobs = usable_cores();
  std::string warning;
  std::optional<Bridge> bridge = join_cluster(context, warning);
  write_to_stderr(warning);
  if (!bridge) {
    environment.erase("KNINJA_CLUSTER");
    return bridge;
  }
  const std::string jobs = std::to_string(context.jobs);
  for (const char* name : {"CMAKE_BUILD_PARALLEL_LEVEL", "MAX_JOBS"})
    environment.emplace(name, jobs);
  // The user's own comes later, and so wins. A Makefile need not be safe to run in parallel.
  if (file_name(command[0]) == "ninja") command.insert(command.begin() + 1, "-j" + jobs);
  return bridge;
}

Expected<Ending> run_wrapped(const Invoker& invoker, const WrapArguments& arguments) {
  const int64_t start = now();
  KNINJA_ASSIGN(const CallSession session, CallSession::open(invoker.environment));
  KNINJA_ASSIGN(Environment environment, intercepting_environment(invoker, session));
  if (arguments.maps_paths) environment[kMapPathsSwitch] = "1";
  if (arguments.shares_instances) environment[kShareInstancesSwitch] = "1";
  Strings command = arguments.command;
  KNINJA_ASSIGN(const std::optional<Bridge> bridge, widen_for_cluster(environment, command));
  // A process that has the library starts the command, which may itself be a compiler.
  Strings argv = {invoker.program, "exec"};
  append(argv, command);
  KNINJA_ASSIGN(Ending ending, run_in_foreground(std::move(argv), environment));

  const int64_t end = now();
  const std::vector<Outcome> outcomes = session.finish();
  std::vector<TraceEvent> events = {{"build", "", start, end}};
  std::ranges::transform(outcomes, std::back_inserter(events), event_of);
  write_to_stderr(slowest_text(events, end - start));
  const CallTally tally(outcomes);
  const std::string summary =
      tally.summary(is_switched_on(environment, kMapPathsSwitch) ? "" : "--map-paths");
  if (!summary.empty()) {
    write_to_stderr(summary);
  } else if (ending.status != kNoSuchCommand && ending.interrupt == 0) {
    write_to_stderr("kninja: saw no compiler call\n");
  }
  const bool reported = arguments.report.empty() || write_wrap_report(arguments.report, tally);
  const bool traced =
      arguments.trace.empty() || write_wrap_trace(arguments.trace, std::move(events), start);
  if ((!reported || !traced) && ending.status == 0) ending.status = kFailed;
  return ending;
}

}  // namespace

Expected<int> wrap_command(const Invoker& invoker, const WrapArguments& arguments) {
  if (arguments.command.empty())
    return usage_error("wrap needs a command, as in: kninja wrap -- make -j8");
  KNINJA_ASSIGN(const Ending ending, run_wrapped(invoker, arguments));
  if (ending.interrupt != 0) die_of(ending.interrupt);
  return ending.status;
}

}  // namespace kninja

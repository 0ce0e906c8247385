#include "driver/database/call_job.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>

#include "driver/adopt/coming_calls.h"
#include "driver/adopt/real_compiler.h"
#include "driver/base/interrupt.h"
#include "rules/adopt/depfile.h"
#include "toolchains/discovery/discovery.h"
#include "toolchains/flags/command.h"

namespace kninja {
namespace {

template <class Action>
auto within_directory(const CallJob& job, const Environment& environment, const Action& action)
    -> decltype(action(CallRequest())) {
  const FileDescriptor before = open_file(".", O_PATH);
  if (::chdir(job.directory.c_str()) != 0) return system_failure("enter", job.directory);
  CallRequest request{job.argv, environment, job.colors};
  // As after a shell's `cd`. Compilers copy it into debug information.
  request.environment["PWD"] = job.directory;
  auto result = action(request);
  std::ignore = ::fchdir(before.get());
  return result;
}

Command command_of_call(const ListedCall& listed) {
  auto compiler = listed.argv.begin();
  if (listed.argv.size() > 1 && is_cache_name(*compiler)) ++compiler;
  return {
      dialect_by_name(*compiler), Strings(compiler + 1, listed.argv.end()),
      [&](const std::string& path) { return read_if_present(join_path(listed.directory, path)); }};
}

/// CMake's database leaves out the options that ask for a depfile. Were the object to look fresh,
/// the project's own make would never run the call, never learn its headers, and miss edits to
/// them.
void make_ancient(const std::string& path) {
  const std::array<timespec, 2> times = {{{0, UTIME_OMIT}, {1, 0}}};
  if (is_file(path)) ::utimensat(AT_FDCWD, path.c_str(), times.data(), 0);
}

Expected<CallReply> complete_call(const CallRequest& request) {
  KNINJA_ASSIGN(CallReply reply, run_call(request));
  if (reply.plain_argv.empty()) return reply;
  Process plain{reply.plain_argv, ".", request.environment};
  plain.environment[kNestedVariable] = "1";
  KNINJA_ASSIGN(reply.result, run_process(plain));
  return reply;
}

Error make_call(const CallJob& job, const Environment& environment, JobResult& result) {
  for (const std::string& path : {job.output, job.depfile}) {
    if (!path.empty()) KNINJA_TRY(make_directories(std::string(parent_path(path))));
  }
  const int64_t begin = now();
  KNINJA_ASSIGN(const CallReply reply, within_directory(job, environment, complete_call));
  const bool compiled = reply.outcome.kind != Outcome::Kind::Cached;
  result.kernels.push_back({.compiled = compiled});
  result.events.push_back({compiled ? "compile" : "copy", job.name,
                           begin + static_cast<int64_t>(reply.outcome.waited_microseconds) * 1000,
                           now(), reply.outcome.steps});
  const std::string printed = reply.result.out + reply.result.err;
  if (!reply.result.ok()) {
    const int signal = reply.result.signal;
    result.failures.push_back(
        {cat("cannot compile ", job.name, signal == 0 ? "" : ": ",
             signal == 0 ? "" : ::strsignal(signal)),
         printed, cat("cd ", shell_quote(job.directory), " && ", shell_join(job.argv))});
    return Error::success();
  }
  result.messages.push_back(printed);
  if (!job.lists_headers) make_ancient(job.output);
  return Error::success();
}

}  // namespace

std::string shown_path(const std::string& directory, const std::string& path) {
  const std::string whole = absolute_path(join_path(directory, path));
  const std::string here = absolute_path(".") + "/";
  return printable(whole.starts_with(here) ? whole.substr(here.size()) : whole);
}

CallJob make_call_job(const ListedCall& listed, bool colors) {
  const auto from_directory = [&](std::string_view path) {
    return path.empty() ? "" : tidy_path(join_path(listed.directory, path));
  };
  const Command command = command_of_call(listed);
  CallJob job{listed.directory, listed.argv, from_directory(listed.file)};
  job.name = shown_path(listed.directory, listed.file);
  job.colors = colors;

  // The command comes first: some versions of CMake give "output" from another folder.
  if (const Argument* output = command.last(Meaning::Output)) {
    job.output = from_directory(output->value);
  } else if (command.last(Meaning::Compile) != nullptr) {
    job.output = from_directory(with_suffix(file_name(listed.file), ".o"));
  } else {
    job.output = from_directory(listed.output);
  }
  for (const Meaning meaning : {Meaning::Depfile, Meaning::UserDepfile, Meaning::DepfilePath}) {
    const Argument* argument = command.last(meaning);
    if (argument == nullptr) continue;
    job.lists_headers |= meaning != Meaning::DepfilePath;
    if (!argument->value.empty()) job.depfile = from_directory(argument->value);
  }
  return job;
}

Expected<Outcome> foresee_job(const CallJob& job, const Environment& environment) {
  return within_directory(job, environment, foresee_call);
}

void announce_jobs(const std::vector<const CallJob*>& jobs, const Environment& environment,
                   unsigned at_once) {
  std::map<std::string, std::vector<const CallJob*>> by_directory;
  for (const CallJob* job : jobs) by_directory[job->directory].push_back(job);
  for (const auto& [directory, members] : by_directory) {
    std::vector<Strings> calls;
    for (const CallJob* job : members) calls.push_back(job->argv);
    best_effort(within_directory(*members[0], environment, [&](const CallRequest& request) {
      return announce_calls(calls, request.environment, at_once);
    }));
  }
}

JobResult do_call_job(const CallJob& job, const Environment& environment) {
  JobResult result;
  if (Error error = make_call(job, environment, result))
    result.failures.push_back({cat(job.name, ": ", llvm::toString(std::move(error)))});
  return result;
}

Error run_call_edge(const std::string& name, const Environment& environment) {
  KNINJA_ASSIGN(const CallJob job, read_work_file<CallJob>(job_file(name)));
  const JobResult result = do_call_job(job, environment);
  KNINJA_TRY(check_interrupt());
  return write_work_file(result_file(name), result);
}

}  // namespace kninja

// Runs one command, and turns errors into exit statuses.
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>

#include "driver/base/interrupt.h"
#include "driver/base/process.h"
#include "driver/cli/calls.h"
#include "driver/cli/foreground.h"
#include "driver/database/call_job.h"
#include "driver/job/messages.h"
#include "driver/link/cmake_files.h"
#include "driver/runner/runner.h"
#include "driver/tune/trial.h"

namespace kninja {
namespace {

/// `exec COMMAND...`, `finish JOB FILE`, `replan`, `run [--quiet] JOB` and `trial FILE` are for
/// kninja alone, and no part of the interface.
Expected<int> run_program(int argc, char** argv) {
  Invoker invoker{current_environment()};
  const std::string_view command = argc > 1 ? argv[1] : "";
  if (command == "exec" && argc > 2) return become_command(argv + 2);
  if (command == "trial" && argc == 3) {
    KNINJA_ASSIGN(const Trial trial, read_work_file<Trial>(argv[2]));
    run_trial(trial);
  }
  const OuterBuild outer =
      command == "run" ? OuterBuild::detect(invoker.environment) : OuterBuild();
  // wrap's command is to get the signals as this process got them.
  if (command != "wrap") catch_interrupts();
  // Ninja gives each edge a process group of its own, which would outlive a Ninja that is killed.
  if (command == "run" || command == "replan") ::prctl(PR_SET_PDEATHSIG, SIGTERM);
  if (command == "run" && std::string_view(argv[argc - 1]).starts_with(kCallPrefix)) {
    KNINJA_TRY(run_call_edge(argv[argc - 1], invoker.environment));
    return 0;
  }
  if (command == "finish" && argc == 4) {
    KNINJA_TRY(finish_cmake_link(argv[2], argv[3]));
    return 0;
  }
  if (command == "run" && argc > 2) {
    KNINJA_ASSIGN(const bool succeeded, run_job(argv[argc - 1], outer, /*speak=*/argc == 3));
    return succeeded ? 0 : kFailed;
  }
  // If an upgrade has replaced the program since it started, the link's text says so.
  invoker.program = replace_all(link_target("/proc/self/exe") + "\n", " (deleted)\n", "\n");
  invoker.program.pop_back();
  invoker.terminal =
      ::isatty(STDERR_FILENO) != 0 && variable(invoker.environment, "TERM") != "dumb";
  return command == "replan" ? replan_command(invoker) : run_command_line(invoker, argc, argv);
}

int report(Error error) {
  int status = kFailed;
  llvm::handleAllErrors(
      std::move(error),
      [&](const UsageError& usage) {
        status = kBadUsage;
        write_to_stderr(cat(usage.located() ? "" : "kninja: error: ", usage.message(), "\n"));
      },
      [](const llvm::ErrorInfoBase& other) {
        write_to_stderr(cat("kninja: error: ", other.message(), "\n"));
      });
  return status;
}

}  // namespace
}  // namespace kninja

int main(int argc, char** argv) {
  llvm::Expected<int> status = kninja::run_program(argc, argv);
  if (const int signal = kninja::interrupt_signal(); signal != 0) {
    llvm::consumeError(status.takeError());
    kninja::die_of(signal);
    return 128 + signal;
  }
  return status ? *status : kninja::report(status.takeError());
}

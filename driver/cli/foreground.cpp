#include "driver/cli/foreground.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "driver/base/process.h"
#include "driver/cli/calls.h"
#include "driver/job/messages.h"

namespace kninja {
namespace {

constexpr int kCannotRun = 126;

Ending wait_and_relay(pid_t child, const sigset_t& watched) {
  sigset_t received;
  ::sigemptyset(&received);
  const auto take = [&](const timespec* timeout) {
    siginfo_t info{};
    const int signal = ::sigtimedwait(&watched, &info, timeout);
    if (signal > 0) ::sigaddset(&received, signal);
    // The terminal has sent Ctrl-C to the whole group, and some builds take a second for an order
    // to skip their clean-up.
    const bool typed = info.si_code == SI_KERNEL && signal != SIGHUP;
    return typed || signal == SIGCHLD ? 0 : signal;
  };
  int status = 0;
  while (::waitpid(child, &status, WNOHANG) == 0) {
    if (const int signal = take(nullptr); signal > 0) ::kill(child, signal);
  }
  for (const timespec none{}; take(&none) >= 0;) continue;
  if (!WIFSIGNALED(status)) return {WEXITSTATUS(status)};
  const int signal = WTERMSIG(status);
  return {128 + signal, ::sigismember(&received, signal) == 1 ? signal : 0};
}

}  // namespace

Expected<Ending> run_in_foreground(Strings argv, const Environment& environment) {
  Strings settings = assignments_of(environment);
  sigset_t watched;
  sigset_t before;
  ::sigemptyset(&watched);
  for (const int signal : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM})
    ::sigaddset(&watched, signal);
  ::sigprocmask(SIG_BLOCK, &watched, &before);
  std::signal(SIGCHLD, SIG_DFL);  // If it is ignored, there is no status to wait for.

  const pid_t parent = ::getpid();
  const pid_t child = ::fork();
  if (child < 0) return system_failure("run", argv[0]);
  if (child == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGTERM);
    ::sigprocmask(SIG_SETMASK, &before, nullptr);
    if (::getppid() == parent)
      ::execve(argv[0].c_str(), null_ended(argv).data(), null_ended(settings).data());
    write_to_stderr(cat("kninja: error: ", llvm::toString(system_failure("run", argv[0])), "\n"));
    ::_exit(kCannotRun);
  }
  // A reader that has gone, or a limit on files, must not replace the command's status.
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_IGN);
  return wait_and_relay(child, watched);
}

void die_of(int signal) {
  sigset_t only;
  ::sigemptyset(&only);
  ::sigaddset(&only, signal);
  std::signal(signal, SIG_DFL);
  ::sigprocmask(SIG_UNBLOCK, &only, nullptr);
  std::raise(signal);
}

int become_command(char** argv) {
  ::execvp(argv[0], argv);
  const int cause = errno;
  const bool is_unknown = cause == ENOENT && !contains(argv[0], "/");
  write_to_stderr(cat("kninja: error: cannot run '", argv[0],
                      "': ", is_unknown ? "it is not on PATH" : std::strerror(cause), "\n"));
  return cause == ENOENT ? kNoSuchCommand : kCannotRun;
}

}  // namespace kninja

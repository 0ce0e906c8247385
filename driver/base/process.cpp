#include "driver/base/process.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "driver/base/files.h"
#include "driver/base/interrupt.h"

namespace kninja {
namespace {

using Clock = std::chrono::steady_clock;

struct Pipe {
  FileDescriptor read;
  FileDescriptor write;
};

Expected<Pipe> make_pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return system_failure("create", "a pipe");
  return Pipe{FileDescriptor(ends[0]), FileDescriptor(ends[1])};
}

struct Child {
  const Process& command;
  std::vector<char*> argv;
  std::vector<char*> environment;
  std::array<int, 3> streams;
  pid_t parent;
};

/// Runs in the parent's memory, so it makes system calls and nothing else. Returns errno.
int become(const Child& child) {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGXFSZ, SIGCHLD}) {
    if (::signal(signal, SIG_DFL) == SIG_IGN && signal == SIGHUP) ::signal(signal, SIG_IGN);
  }
  ::prctl(PR_SET_PDEATHSIG, SIGTERM);
  if (::getppid() != child.parent) return ESRCH;
  if (!child.command.is_supervisor || child.command.stop != nullptr) {
    ::setpgid(0, 0);
    // A daemon that a compiler starts must not go on holding the build directory's lock.
    constexpr int kInherited = 64;
    constexpr unsigned kCloseOnExec = 1U << 2;
    const bool marked = ::syscall(SYS_close_range, 3U, ~0U, kCloseOnExec) == 0;
    for (int fd = 3; !marked && fd < kInherited; ++fd) ::fcntl(fd, F_SETFD, FD_CLOEXEC);
  }
  for (int stream = 0; stream < 3; ++stream) ::dup2(child.streams[stream], stream);
  if (const int fd = child.command.inherited_fd; fd >= 0)
    ::fcntl(child.command.inherited_as < 0 ? fd : ::dup2(fd, child.command.inherited_as), F_SETFD,
            0);
  sigset_t none;
  ::sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  if (::chdir(child.command.directory.c_str()) != 0) return errno;
  if (child.command.before_start) child.command.before_start();
  ::execve(child.argv[0], child.argv.data(), child.environment.data());
  return errno;
}

/// posix_spawn cannot tie a child's life to its parent's, and fork would copy a large host process.
Expected<pid_t> spawn(const Process& command, int out, int err) {
  Strings argv = command.argv;
  Strings environment = assignments_of(command.environment);
  const FileDescriptor nothing = open_file("/dev/null", O_RDONLY);
  const Child child{
      command, null_ended(argv), null_ended(environment), {nothing.get(), out, err}, ::getpid()};

  sigset_t all;
  sigset_t before;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &before);
  volatile int cause = 0;
  const pid_t pid = ::vfork();
  if (pid == 0) {
    cause = become(child);
    ::_exit(127);
  }
  if (pid < 0) cause = errno;
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (cause == 0) return pid;
  if (pid > 0) ::waitpid(pid, nullptr, 0);
  errno = cause;
  return system_failure("run", command.argv[0]);
}

bool has_exited(pid_t pid) {
  siginfo_t info{};
  return ::waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

/// Reads until the child is gone and its pipes are silent. They may close long before that, or be
/// held open for ever by a daemon that it started.
void collect(const Process& command, pid_t pid, int out, int err, ProcessResult& result) {
  const Clock::time_point start = Clock::now();
  const FileDescriptor exit_event(static_cast<int>(::syscall(SYS_pidfd_open, pid, 0)));
  std::array<pollfd, 4> events = {{{out, POLLIN, 0},
                                   {err, POLLIN, 0},
                                   {interrupt_fd(), POLLIN, 0},
                                   {exit_event.get(), POLLIN, 0}}};
  std::array<char, size_t{64} * 1024> buffer;
  for (bool stopping = false;;) {
    const bool exited = has_exited(pid);
    const bool can_wait = exit_event || events[0].fd >= 0 || events[1].fd >= 0;
    const int ready = ::poll(events.data(), exited ? 2 : events.size(),
                             exited     ? 0
                             : can_wait ? 100
                                        : 1);
    if (ready == 0 && exited) return;
    if (command.on_output && events[0].revents == 0) command.on_output("");
    for (size_t i = 0; i < 2 && ready > 0; ++i) {
      if (events[i].revents == 0) continue;
      const ssize_t size = ::read(events[i].fd, buffer.data(), buffer.size());
      if (size <= 0) {
        events[i].fd = -1;
      } else if (i == 0 && command.on_output) {
        command.on_output({buffer.data(), static_cast<size_t>(size)});
      } else {
        (i == 0 ? result.out : result.err).append(buffer.data(), size);
        // A kernel that is being tuned may print without end.
        if (command.on_output && result.err.size() > 16 * buffer.size())
          result.err.erase(0, 8 * buffer.size());
        // A preprocessor writes megabytes, a page at a time. Waking for each slows both sides.
        if (i == 0 && !exited && result.out.size() > buffer.size() &&
            size < ::fcntl(out, F_GETPIPE_SZ) / 2)
          ::usleep(1000);
      }
    }
    const bool late =
        command.time_limit > 0 &&
        std::chrono::duration<double>(Clock::now() - start).count() > command.time_limit;
    if (!stopping &&
        (late || interrupt_signal() != 0 || (command.stop != nullptr && *command.stop))) {
      stopping = true;
      result.timed_out = late;
      events[2].fd = -1;
      ::kill(command.is_supervisor ? pid : -pid, command.is_supervisor ? SIGTERM : SIGKILL);
    }
  }
}

}  // namespace

Expected<ProcessResult> run_process(const Process& command) {
  KNINJA_TRY(check_interrupt());
  KNINJA_ASSIGN(Pipe out, make_pipe());
  KNINJA_ASSIGN(Pipe err, make_pipe());
  KNINJA_ASSIGN(const pid_t pid, spawn(command, out.write.get(), err.write.get()));
  out.write = FileDescriptor();
  err.write = FileDescriptor();

  ProcessResult result;
  collect(command, pid, out.read.get(), err.read.get(), result);
  int status = 0;
  rusage usage{};
  // A host program that ignores SIGCHLD, or reaps every child, leaves only the output to go by.
  while (::wait4(pid, &status, 0, &usage) < 0 && errno != ECHILD) {
    if (errno != EINTR) return system_failure("wait for", command.argv[0]);
  }
  KNINJA_TRY(check_interrupt());
  result.status = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
  result.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  result.peak_memory = static_cast<uint64_t>(usage.ru_maxrss) * 1024;
  return result;
}

std::optional<std::string> find_program(const std::string& name, const std::string& search_path) {
  const auto usable = [](const std::string& path) -> std::optional<std::string> {
    if (::access(path.c_str(), X_OK) != 0 || !is_file(path)) return std::nullopt;
    return path.starts_with('/') ? path : tidy_path(join_path(absolute_path("."), path));
  };
  if (contains(name, "/")) return usable(name);
  for (const std::string_view dir : split(search_path, ":")) {
    if (auto path = usable(join_path(dir, name))) return path;
  }
  return std::nullopt;
}

Environment current_environment() {
  Environment environment;
  for (char** assignment = environ; *assignment != nullptr; ++assignment) {
    const std::string_view text = *assignment;
    const size_t equals = text.find('=');
    if (equals != std::string_view::npos)
      environment.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return environment;
}

Strings assignments_of(const Environment& environment) {
  Strings assignments;
  for (const auto& [name, value] : environment) assignments.push_back(cat(name, "=", value));
  return assignments;
}

std::vector<char*> null_ended(Strings& strings) {
  std::vector<char*> pointers;
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace kninja

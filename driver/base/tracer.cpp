#include "driver/base/tracer.h"

#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>
// After <sys/ptrace.h>, which it would clash with otherwise.
#include <linux/ptrace.h>

#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <string_view>

#include "toolchains/support/text.h"

// Nothing here allocates, since another thread may have held the allocator's lock at the fork.

namespace kninja {
namespace {

constexpr int kNoArgument = -1;

/// Which arguments of a system call say what it does to which file.
struct PathCall {
  long number;
  Traced use;
  int folder;
  int path;
  int open_flags = kNoArgument;
};

constexpr PathCall kPathCalls[] = {
    {SYS_openat, Traced::Opened, 0, 1, 2},
    {SYS_openat2, Traced::Opened, 0, 1},
    {SYS_execve, Traced::Opened, kNoArgument, 0},
    {SYS_execveat, Traced::Opened, 0, 1},
    {SYS_newfstatat, Traced::Examined, 0, 1},
    {SYS_statx, Traced::Examined, 0, 1},
    {SYS_faccessat, Traced::Examined, 0, 1},
    {SYS_faccessat2, Traced::Examined, 0, 1},
    {SYS_renameat2, Traced::Written, 2, 3},
    {SYS_linkat, Traced::Written, 2, 3},
    {SYS_readlinkat, Traced::Examined, 0, 1},
#ifdef SYS_renameat
    {SYS_renameat, Traced::Written, 2, 3},
#endif
#ifdef SYS_open
    {SYS_open, Traced::Opened, kNoArgument, 0, 1},
    {SYS_creat, Traced::Written, kNoArgument, 0},
    {SYS_stat, Traced::Examined, kNoArgument, 0},
    {SYS_lstat, Traced::Examined, kNoArgument, 0},
    {SYS_access, Traced::Examined, kNoArgument, 0},
    {SYS_rename, Traced::Written, kNoArgument, 1},
    {SYS_link, Traced::Written, kNoArgument, 1},
    {SYS_readlink, Traced::Examined, kNoArgument, 0},
#endif
};

long trace_request(int request, pid_t pid, uintptr_t address, uintptr_t data) {
  return ::syscall(SYS_ptrace, request, pid, address, data);
}

class Tracer {
 public:
  Tracer(pid_t first, int log, std::string_view unwatched)
      : first_(first), log_(log), unwatched_(unwatched) {}

  void follow() {
    int status = 0;
    for (pid_t pid = 0; (pid = ::waitpid(-1, &status, __WALL)) > 0;) {
      if (WIFSTOPPED(status)) {
        resume(pid, WSTOPSIG(status), status >> 16);
      } else if (pid == first_) {
        return note(Traced::Ended, "", "");
      }
    }
  }

 private:
  using Path = std::array<char, PATH_MAX>;

  void resume(pid_t pid, int signal, int event) {
    constexpr int kSystemCall = SIGTRAP | 0x80;
    if (signal == kSystemCall) on_system_call(pid);
    // The kernel opens a script's interpreter by itself.
    if (event == PTRACE_EVENT_EXEC) {
      note_program(pid);
      const std::string_view program = link_of(pid, "exe");
      note(Traced::Opened, "", program);
      if (pid != first_ && !unwatched_.empty() && file_name(program).starts_with(unwatched_)) {
        trace_request(PTRACE_DETACH, pid, 0, 0);
        return;
      }
    }
    const bool stays_stopped = event == PTRACE_EVENT_STOP && signal != SIGTRAP;
    trace_request(stays_stopped ? PTRACE_LISTEN : PTRACE_SYSCALL, pid, 0,
                  event != 0 || signal == kSystemCall ? 0 : signal);
  }

  void on_system_call(pid_t pid) {
    ptrace_syscall_info call{};
    if (trace_request(PTRACE_GET_SYSCALL_INFO, pid, sizeof call,
                      reinterpret_cast<uintptr_t>(&call)) < 0)
      return note_missed();
    if (call.op != PTRACE_SYSCALL_INFO_ENTRY) return;
    if (arch_ == 0) arch_ = call.arch;
    // A 32-bit program's calls have other numbers.
    if (call.arch != arch_) return note(Traced::Missed, "", "");
    for (const PathCall& known : kPathCalls) {
      if (static_cast<uint64_t>(known.number) != call.entry.nr) continue;
      const auto* arguments = call.entry.args;
      const bool writes = known.open_flags != kNoArgument &&
                          (arguments[known.open_flags] & (O_WRONLY | O_CREAT | O_TRUNC)) != 0;
      on_path(pid, writes ? Traced::Written : known.use,
              known.folder == kNoArgument ? AT_FDCWD : static_cast<int>(arguments[known.folder]),
              arguments[known.path]);
    }
  }

  void on_path(pid_t pid, Traced use, int folder, uint64_t address) {
    // The read ends early at a page that is not mapped.
    const iovec here{path_.data(), path_.size() - 1};
    const iovec there{reinterpret_cast<void*>(address), path_.size() - 1};  // NOLINT
    const ssize_t size = ::process_vm_readv(pid, &here, 1, &there, 1, 0);
    if (size < 0) return note_missed();
    std::string_view path(path_.data(), ::strnlen(path_.data(), size));
    if (path.empty()) return;
    if (pid != last_) note_program(pid);

    std::array<char, 32> link{};
    constexpr std::string_view kSelf = "/proc/self/";
    if (path.starts_with("/proc/self/cwd/") || path.starts_with("/proc/self/fd/")) {
      const size_t end = path.find('/', kSelf.size() + 3);
      if (end >= link.size()) return;
      path.copy(link.data(), end - kSelf.size(), kSelf.size());
      path.remove_prefix(end + 1);
    } else if (path.starts_with('/')) {
      return note_path(use, "", path);
    } else if (folder == AT_FDCWD) {
      std::strcpy(link.data(), "cwd");  // NOLINT
    } else {
      std::snprintf(link.data(), link.size(), "fd/%d", folder);
    }
    if (const std::string_view start = link_of(pid, link.data()); start.starts_with('/'))
      note_path(use, start, path);
  }

  void note_program(pid_t pid) {
    note(Traced::Program, "", link_of(pid, "exe"));
    last_ = pid;
  }

  void note_path(Traced use, std::string_view folder, std::string_view path) {
    note(use, folder, path);
    if (use == Traced::Written) return;
    std::snprintf(whole_.data(), whole_.size(), "%.*s/%.*s", static_cast<int>(folder.size()),
                  folder.empty() ? "" : folder.data(), static_cast<int>(path.size()), path.data());
    if (::access(whole_.data(), F_OK) != 0) note(Traced::Lacking, "", "");
  }

  std::string_view link_of(pid_t pid, const char* name) {
    std::array<char, 64> link{};
    std::snprintf(link.data(), link.size(), "/proc/%d/%s", pid, name);
    const ssize_t size = ::readlink(link.data(), target_.data(), target_.size());
    return {target_.data(), size < 0 ? 0 : static_cast<size_t>(size)};
  }

  /// Unless the process was just killed, or gave the kernel no path either.
  void note_missed() {
    if (errno != ESRCH && errno != EFAULT) note(Traced::Missed, "", "");
  }

  void note(Traced use, std::string_view folder, std::string_view path) const {
    const auto piece = [](std::string_view text) {
      return iovec{const_cast<char*>(text.data()), text.size()};
    };
    const char mark = static_cast<char>(use);
    const char end_mark = 0;
    const std::array pieces = {piece({&mark, 1}), piece(folder), piece(folder.empty() ? "" : "/"),
                               piece(path), piece({&end_mark, 1})};
    // A log with no end counts for nothing.
    if (::writev(log_, pieces.data(), pieces.size()) < 0) ::_exit(1);
  }

  pid_t first_;
  int log_;
  std::string_view unwatched_;
  uint32_t arch_ = 0;
  Path path_{};
  Path target_{};
  std::array<char, 2 * PATH_MAX + 2> whole_{};
  pid_t last_ = 0;  ///< The process that the log last named the program of.
};

}  // namespace

void trace_process(pid_t first, int channel, int log, std::string_view unwatched) {
  constexpr uintptr_t kOptions = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                                 PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC;
  char ready = 0;
  const bool attached = ::read(channel, &ready, 1) == 1 &&
                        trace_request(PTRACE_SEIZE, first, 0, kOptions) == 0 &&
                        trace_request(PTRACE_INTERRUPT, first, 0, 0) == 0;
  if (attached && ::write(channel, "", 1) == 1) Tracer(first, log, unwatched).follow();
  ::_exit(0);
}

}  // namespace kninja

#include "driver/base/watch.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "driver/base/files.h"
#include "driver/base/tracer.h"

namespace kninja {
namespace {

/// clang's driver reads these to learn what is installed, which the probe's answer reflects.
bool describes_the_system(std::string_view path) {
  const std::string_view name = file_name(path);
  return (starts_with_any(path, {"/etc/", "/usr/lib/os-"}) &&
          (name.ends_with("-release") || name == "debian_version")) ||
         name == ".hipVersion" || path.ends_with("/include/cuda.h");
}

/// What the kernel makes up, what the C library reads for any program, and kninja's own files.
bool is_background(std::string_view path) {
  return starts_with_any(
             path, {"/proc/", "/sys/", "/dev/", "/etc/ld.so.", "/etc/nsswitch.conf", "/etc/passwd",
                    "/etc/group", "/etc/localtime", "/etc/locale.alias", "/usr/lib/locale/",
                    "/usr/share/locale/", "/usr/share/zoneinfo/"}) ||
         contains_any(path, {"/gconv/", "/terminfo/", "/v1/blobs/"}) || is_in_scratch(path) ||
         is_one_of(file_name(path), {"kninja-cc", "libkninja-intercept.so"}) ||
         is_runtime_library(path) || describes_the_system(path);
}

/// Python reads a module's source only until it has cached the byte code.
std::string source_of_byte_code(const std::string& path) {
  const std::string_view folder = parent_path(path);
  if (!path.ends_with(".pyc") || file_name(folder) != "__pycache__") return path;
  const std::string_view name = file_name(path);
  return cat(parent_path(folder), "/", name.substr(0, name.find('.')), ".py");
}

/// A process, since a host program that reaps all its children would take a thread's events. It
/// is the program's sibling, so that the program still has this process for its parent.
pid_t start_tracer(int channel, int log) {
  sigset_t all;
  sigset_t before;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &before);
  const pid_t pid = ::fork();
  if (pid == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    ::setpgid(0, 0);
    // It must not hold this process's locks and pipes.
    const int kept_log = ::fcntl(log, F_DUPFD, 2);
    ::dup2(channel, 0);
    ::dup2(kept_log, 1);
    ::closefrom(2);
    trace_process(0, 1);
  }
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return pid;
}

void read_trace(std::string_view log, FileUses& uses) {
  bool has_ended = false;
  for (const std::string_view entry : split(log, {"\0", 1})) {
    const auto use = static_cast<Traced>(entry[0]);
    has_ended |= use == Traced::Ended;
    uses.is_complete &= use != Traced::Missed;
    if (entry.size() == 1) continue;
    (use == Traced::Opened    ? uses.opened
     : use == Traced::Written ? uses.written
                              : uses.examined)
        .insert(tidy_path(entry.substr(1)));
  }
  uses.is_complete &= has_ended;
}

}  // namespace

bool is_runtime_library(std::string_view path) {
  return contains(path, ".so") &&
         starts_with_any(file_name(path),
                         {"libc.so", "libm.so", "ld-linux", "libdl.so", "libpthread.so", "librt.so",
                          "libgcc_s.so", "libstdc++.so", "libtinfo", "libedit", "libxml2", "libicu",
                          "libz3", "libcrypto", "libffi", "libbsd", "libmd.", "liblzma"});
}

Strings FileUses::files_read() const {
  std::set<std::string> own;
  for (const std::string& path : written) own.insert(absolute_path(path));
  Strings files;
  for (const std::string& spelled : opened) {
    // A link in a scratch folder may lead to the user's files.
    const std::string path =
        is_in_scratch(spelled) ? absolute_path(spelled) : source_of_byte_code(spelled);
    if (!is_background(path) && is_file(path) && ::access(path.c_str(), R_OK) == 0 &&
        !own.contains(absolute_path(path)) && file_name(absolute_path(path)) != "kninja-cc")
      files.push_back(path);
  }
  sort_unique(files);
  return files;
}

Strings FileUses::paths_tried() const {
  Strings paths(opened.begin(), opened.end());
  paths.insert(paths.end(), examined.begin(), examined.end());
  sort_unique(paths);
  const Strings read = files_read();
  std::erase_if(paths, [&](const std::string& path) {
    return is_background(path) || written.contains(path) || contains(path, "/__pycache__") ||
           std::ranges::binary_search(read, path);
  });
  return paths;
}

Expected<ProcessResult> run_watched(Process command, FileUses& uses) {
  std::array<int, 2> ends{};
  const FileDescriptor log(::memfd_create("kninja-trace", MFD_CLOEXEC));
  if (!log || ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return system_failure("watch", command.argv[0]);
  const FileDescriptor channel(ends[0]);
  const pid_t tracer = start_tracer(FileDescriptor(ends[1]).get(), log.get());
  if (tracer < 0) return system_failure("watch", command.argv[0]);

  // If the tracer cannot attach it exits, and the program runs unwatched.
  command.before_start = [&] {
    ::prctl(PR_SET_PTRACER, tracer);
    const pid_t self = ::getpid();
    char answer = 0;
    if (::send(channel.get(), &self, sizeof self, MSG_NOSIGNAL) == sizeof self)
      ::recv(channel.get(), &answer, 1, 0);
  };
  Expected<ProcessResult> result = run_process(command);
  ::shutdown(channel.get(), SHUT_RDWR);
  while (::waitpid(tracer, nullptr, 0) < 0 && errno == EINTR) {
  }
  read_trace(read_if_present("/proc/self/fd/" + std::to_string(log.get())).value_or(""), uses);
  return result;
}

}  // namespace kninja

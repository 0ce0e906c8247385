#include "driver/base/watch.h"

#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <span>

#include "driver/base/close_from.h"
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

/// Gives the calling process a tracer, which is its sibling: a wrapper then still has kninja for
/// its parent, and a host program that reaps all its children cannot take the tracer's events.
/// Runs in the parent's memory, so it only makes system calls. Returns the tracer's id, or -1.
pid_t start_tracer(int log, std::span<char> stack, std::string_view unwatched) {
  std::array<int, 2> channel{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel.data()) != 0) return -1;
  struct Start {
    pid_t program;
    int channel;
    int log;
    std::string_view unwatched;
  } start{::getpid(), channel[1], log, unwatched};
  const auto trace = [](void* argument) -> int {
    const Start& given = *static_cast<Start*>(argument);
    sigset_t all;
    ::sigfillset(&all);
    ::sigprocmask(SIG_SETMASK, &all, nullptr);
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    // It must not hold kninja's locks and pipes.
    ::dup2(given.channel, 0);
    ::dup2(given.log, 1);
    close_from(2);
    trace_process(given.program, 0, 1, given.unwatched);
  };
  const pid_t tracer = ::clone(trace, stack.data() + stack.size(), CLONE_PARENT | SIGCHLD, &start);
  ::close(channel[1]);
  if (tracer < 0) return -1;
  ::prctl(PR_SET_PTRACER, tracer);
  // If the tracer cannot attach it exits, and the program runs unwatched.
  char answer = 0;
  if (::send(channel[0], "", 1, MSG_NOSIGNAL) == 1) ::recv(channel[0], &answer, 1, 0);
  return tracer;
}

/// Going by its name. Any other program counts as a part of a wrapper.
bool is_compilers_own(std::string_view program) {
  const std::string_view name = file_name(program);
  return name == "as" || name.ends_with("-as") ||
         contains_any(name, {"gcc", "g++", "cc1", "clang", "lld", "nvcc", "cudafe", "cicc", "ptxas",
                             "fatbinary"});
}

void read_trace(std::string_view log, FileUses& uses) {
  bool has_ended = false;
  bool by_compiler = false;
  bool is_newly_found = false;
  std::string path;
  for (const std::string_view entry : split(log, {"\0", 1})) {
    const auto use = static_cast<Traced>(entry[0]);
    has_ended |= use == Traced::Ended;
    uses.is_complete &= use != Traced::Missed;
    if (use == Traced::Program) by_compiler = is_compilers_own(entry.substr(1));
    if (use == Traced::Lacking && !by_compiler) uses.seen_by_wrapper[path] = false;
    if (use == Traced::Lacking && is_newly_found) uses.found_by_compiler.erase(path);
    if (entry.size() == 1 || use == Traced::Program) continue;
    path = tidy_path(entry.substr(1));
    is_newly_found =
        by_compiler && use == Traced::Opened && uses.found_by_compiler.insert(path).second;
    if (by_compiler && use == Traced::Written) uses.written_by_compiler.insert(path);
    if (!by_compiler && use != Traced::Written) uses.seen_by_wrapper[path] = true;
    (use == Traced::Opened    ? uses.opened
     : use == Traced::Written ? uses.written
                              : uses.examined)
        .insert(path);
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

Strings FileUses::files_gone() const {
  Strings files;
  for (const std::string& path : found_by_compiler) {
    if (!is_background(path) && !written.contains(path) && !stamp_of(path)) files.push_back(path);
  }
  return files;
}

Strings FileUses::paths_tried() const {
  Strings paths(opened.begin(), opened.end());
  paths.insert(paths.end(), examined.begin(), examined.end());
  sort_unique(paths);
  const Strings read = files_read();
  std::erase_if(paths, [&](const std::string& path) {
    // Where a link points may matter apart from what is read through it.
    return is_background(path) || written.contains(path) || contains(path, "/__pycache__") ||
           (std::ranges::binary_search(read, path) && link_target(path).empty());
  });
  return paths;
}

Strings FileUses::files_left() const {
  Strings files;
  for (const std::string& path : written) {
    if (!starts_with_any(path, {"/proc/", "/sys/", "/dev/fd/", "/dev/std"}) && is_file(path))
      files.push_back(path);
  }
  return files;
}

Expected<ProcessResult> run_watched(Process command, FileUses& uses, std::string_view unwatched) {
  const FileDescriptor log(::memfd_create("kninja-trace", MFD_CLOEXEC));
  if (!log) return system_failure("watch", command.argv[0]);
  std::vector<char> stack(size_t{256} << 10);
  pid_t tracer = -1;
  command.before_start = [&] { tracer = start_tracer(log.get(), stack, unwatched); };
  Expected<ProcessResult> result = run_process(command);
  while (tracer > 0 && ::waitpid(tracer, nullptr, 0) < 0 && errno == EINTR) {
  }
  read_trace(read_if_present("/proc/self/fd/" + std::to_string(log.get())).value_or(""), uses);
  return result;
}

}  // namespace kninja

// Preloaded into kninja, makes its file system calls fail.
//
// FAULT_CALLS    the calls to break, such as "open stat rename"
// FAULT_PATH     breaks only calls on paths that hold this text
// FAULT_ERRNO    the error to give; 0 kills the process instead
// FAULT_FLAKY    if set, every other call goes through
// FAULT_COUNTER  a file that grows by a byte for each such call, in any process
// FAULT_AFTER    lets calls through until that file is this long
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

static const char* setting(const char* name) {
  const char* value = getenv(name);
  return value ? value : "";
}

static long count_call(void) {
  const int flags = O_WRONLY | O_APPEND | O_CREAT;
  const int fd = (int)syscall(SYS_openat, AT_FDCWD, setting("FAULT_COUNTER"), flags, 0600);
  syscall(SYS_write, fd, ".", 1);
  const long count = lseek(fd, 0, SEEK_CUR);
  close(fd);
  return count;
}

static int fails(const char* call, const char* path) {
  static __thread int failed_last;
  if (strcmp(program_invocation_short_name, "kninja") != 0 ||
      !strstr(setting("FAULT_CALLS"), call) || !strstr(path, setting("FAULT_PATH"))) {
    return 0;
  }
  if (count_call() <= atol(setting("FAULT_AFTER"))) return 0;
  failed_last = !failed_last;
  if (getenv("FAULT_FLAKY") && !failed_last) return 0;
  errno = atoi(setting("FAULT_ERRNO"));
  if (errno == 0) raise(SIGKILL);
  return 1;
}

static int fails_on(const char* call, int fd) {
  char link[32];
  char path[PATH_MAX] = "";
  snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
  return readlink(link, path, sizeof(path) - 1) > 0 && path[0] == '/' && fails(call, path);
}

int open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const int creates = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE;
  const mode_t mode = creates ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  return fails("open", path) ? -1 : REAL(open)(path, flags, mode);
}

// For folders only, which is how the C++ library lists them.
int openat(int folder, const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  return (flags & O_DIRECTORY) && fails("list", path) ? -1
                                                      : REAL(openat)(folder, path, flags, mode);
}

DIR* opendir(const char* path) { return fails("list", path) ? NULL : REAL(opendir)(path); }

int stat(const char* path, struct stat* status) {
  return fails("stat", path) ? -1 : REAL(stat)(path, status);
}

int fstatat(int folder, const char* path, struct stat* status, int flags) {
  return fails("stat", path) ? -1 : REAL(fstatat)(folder, path, status, flags);
}

ssize_t read(int fd, void* bytes, size_t size) {
  return fails_on("read", fd) ? -1 : REAL(read)(fd, bytes, size);
}

ssize_t write(int fd, const void* bytes, size_t size) {
  return fails_on("write", fd) ? -1 : REAL(write)(fd, bytes, size);
}

int mkdir(const char* path, mode_t mode) {
  return fails("mkdir", path) ? -1 : REAL(mkdir)(path, mode);
}

int linkat(int from_folder, const char* from, int to_folder, const char* to, int flags) {
  return fails("link", to) ? -1 : REAL(linkat)(from_folder, from, to_folder, to, flags);
}

int symlink(const char* target, const char* path) {
  return fails("link", path) ? -1 : REAL(symlink)(target, path);
}

int rename(const char* from, const char* to) {
  return fails("rename", to) ? -1 : REAL(rename)(from, to);
}

// The library that `kninja wrap` preloads into a build. Where the build starts a compiler, it
// starts `kninja-cc COMPILER ARG...` instead, so no build file has to change.
//
// These functions run after vfork, in the parent's memory, so they neither allocate nor lock.
#define _GNU_SOURCE
#include "driver/intercept/intercept.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

/// The new argument vector lies on the stack. Only a link is ever longer than this.
enum { kMostWords = 8192 };

typedef int Exec(const char*, char* const[], char* const[]);
typedef int Spawn(pid_t*, const char*, const posix_spawn_file_actions_t*, const posix_spawnattr_t*,
                  char* const[], char* const[]);

static Exec* next_execve;
static Exec* next_execvpe;
static Spawn* next_spawn;
static Spawn* next_spawnp;

/// At load time, since dlsym may allocate. Earlier only if another constructor starts a program.
__attribute__((constructor)) static void find_next_functions(void) {
  if (next_spawnp != NULL) return;
  next_execve = (Exec*)dlsym(RTLD_NEXT, "execve");
  next_execvpe = (Exec*)dlsym(RTLD_NEXT, "execvpe");
  next_spawn = (Spawn*)dlsym(RTLD_NEXT, "posix_spawn");
  next_spawnp = (Spawn*)dlsym(RTLD_NEXT, "posix_spawnp");
}

static const char* value_in(char* const environment[], const char* name) {
  const size_t size = strlen(name);
  for (; environment != NULL && *environment != NULL; ++environment) {
    if (strncmp(*environment, name, size) == 0 && (*environment)[size] == '=')
      return *environment + size + 1;
  }
  return NULL;
}

static bool is_word(const char* start, const char* end, const char* word) {
  return strlen(word) == (size_t)(end - start) && memcmp(start, word, end - start) == 0;
}

/// Reads "x86_64-linux-gnu-g++-12" from its end: versions, then the compiler, then any target.
static bool is_compiler_name(const char* name) {
  static const char* const kNames[] = {"cc",      "c++",  "gcc",   "g++",      "clang",
                                       "clang++", "nvcc", "hipcc", "amdclang", "amdclang++"};
  if (strcmp(name, "kninja-cc") == 0) return false;
  for (const char* end = name + strlen(name);;) {
    const char* dash = memrchr(name, '-', end - name);
    const char* start = dash == NULL ? name : dash + 1;
    for (size_t i = 0; i < sizeof kNames / sizeof *kNames; ++i) {
      if (is_word(start, end, kNames[i])) return true;
    }
    // MinGW's compilers end in the name of their kind of threads.
    const bool is_version = (start != end && start + strspn(start, "0123456789.") == end) ||
                            is_word(start, end, "posix") || is_word(start, end, "win32");
    if (dash == NULL || !is_version) return false;
    end = dash;
  }
}

static bool is_compiler_call(const char* file, char* const argv[]) {
  if (file == NULL || argv == NULL || argv[0] == NULL) return false;
  const char* name = basename(file);
  // A compiler acts on the name in argv[0], and kninja-cc could not pass on another.
  if (strcmp(name, basename(argv[0])) != 0) return false;
  if (strcmp(name, "ccache") == 0 || strcmp(name, "sccache") == 0)
    return argv[1] != NULL && is_compiler_name(basename(argv[1]));
  return is_compiler_name(name);
}

/// Callers walk PATH, and hand a script without "#!" to a shell, by the errors that exec gives
/// them. So a file that exec would refuse is left to exec.
static bool can_start(const char* path) {
  if (access(path, X_OK) != 0) return false;
  const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) return false;
  char start[4];
  const bool known = pread(file, start, sizeof start, 0) == sizeof start &&
                     (memcmp(start, "\177ELF", 4) == 0 || memcmp(start, "#!", 2) == 0);
  close(file);
  return known;
}

/// Leaves in `path` the program that the call would start, with a slash in it.
static bool find_program(const char* file, bool searches, char path[PATH_MAX]) {
  const size_t size = strlen(file) + 1;
  if (size + 2 > PATH_MAX) return false;
  if (strchr(file, '/') != NULL) return can_start(memcpy(path, file, size));
  // The search is by the caller's PATH, not the child's. An empty part is the working directory.
  const char* folders = searches ? value_in(environ, "PATH") : "";
  if (folders == NULL) folders = "/bin:/usr/bin";
  for (const char* end;; folders = end + 1) {
    end = strchrnul(folders, ':');
    if (end - folders + size + 1 > PATH_MAX) return false;
    char* slash = end == folders ? stpcpy(path, ".") : mempcpy(path, folders, end - folders);
    *slash = '/';
    memcpy(slash + 1, file, size);
    if (access(path, X_OK) == 0) return can_start(path);
    if (*end == '\0') return false;
  }
}

struct Start {
  const char* file;
  bool searches;
  char* const* argv;
  char* const* environment;
  bool spawns;  ///< If so, the rest is for posix_spawn.
  pid_t* pid;
  const posix_spawn_file_actions_t* actions;
  const posix_spawnattr_t* attributes;
};

/// 0 if it was spawned. An exec returns only if it failed.
static int start_as(const struct Start* start, const char* file, char* const argv[]) {
  if (!start->spawns)
    return (start->searches ? next_execvpe : next_execve)(file, argv, start->environment);
  return (start->searches ? next_spawnp : next_spawn)(start->pid, file, start->actions,
                                                      start->attributes, argv, start->environment);
}

/// Not inlined, so that other programs' starts do not need its stack.
__attribute__((noinline)) static bool start_behind_launcher(const struct Start* start) {
  const char* launcher = value_in(start->environment, KNINJA_WRAP_LAUNCHER_VARIABLE);
  if (launcher == NULL || value_in(start->environment, "KNINJA_NESTED") != NULL) return false;
  size_t count = 1;
  while (start->argv[count] != NULL) ++count;
  char compiler[PATH_MAX];
  if (count > kMostWords || !find_program(start->file, start->searches, compiler)) return false;
  char* argv[count + 2];
  argv[0] = (char*)launcher;
  argv[1] = compiler;
  memcpy(argv + 2, start->argv + 1, count * sizeof *argv);
  return start_as(start, launcher, argv) == 0;
}

static int start_program(struct Start start) {
  find_next_functions();
  if (is_compiler_call(start.file, start.argv) && start_behind_launcher(&start)) return 0;
  return start_as(&start, start.file, start.argv);
}

/// For the execl family. The environment, if there is one, follows the list's null pointer.
static int exec_list(const char* file, bool searches, bool has_environment, const char* first,
                     va_list rest) {
  va_list counting;
  va_copy(counting, rest);
  size_t count = 0;
  for (const char* word = first; word != NULL; word = va_arg(counting, const char*)) ++count;
  va_end(counting);
  char* argv[count + 1];
  argv[0] = (char*)first;
  for (size_t i = 1; i <= count; ++i) argv[i] = va_arg(rest, char*);
  char* const* environment = has_environment ? va_arg(rest, char* const*) : environ;
  return start_program((struct Start){file, searches, argv, environment});
}

EXPORTED int execve(const char* path, char* const argv[], char* const environment[]) {
  return start_program((struct Start){path, false, argv, environment});
}

EXPORTED int execv(const char* path, char* const argv[]) {
  return start_program((struct Start){path, false, argv, environ});
}

EXPORTED int execvpe(const char* file, char* const argv[], char* const environment[]) {
  return start_program((struct Start){file, true, argv, environment});
}

EXPORTED int execvp(const char* file, char* const argv[]) {
  return start_program((struct Start){file, true, argv, environ});
}

#define DEFINE_EXEC_LIST(name, searches, has_environment)                       \
  EXPORTED int name(const char* file, const char* first, ...) {                 \
    va_list rest;                                                               \
    va_start(rest, first);                                                      \
    const int result = exec_list(file, searches, has_environment, first, rest); \
    va_end(rest);                                                               \
    return result;                                                              \
  }
DEFINE_EXEC_LIST(execl, false, false)
DEFINE_EXEC_LIST(execle, false, true)
DEFINE_EXEC_LIST(execlp, true, false)

EXPORTED int posix_spawn(pid_t* pid, const char* path, const posix_spawn_file_actions_t* actions,
                         const posix_spawnattr_t* attributes, char* const argv[],
                         char* const environment[]) {
  return start_program(
      (struct Start){path, false, argv, environment, true, pid, actions, attributes});
}

EXPORTED int posix_spawnp(pid_t* pid, const char* file, const posix_spawn_file_actions_t* actions,
                          const posix_spawnattr_t* attributes, char* const argv[],
                          char* const environment[]) {
  return start_program(
      (struct Start){file, true, argv, environment, true, pid, actions, attributes});
}

/// wrap puts this in ASAN_OPTIONS too, but builds and test runners often replace that variable.
EXPORTED const char* __asan_default_options(void) { return KNINJA_WRAP_ASAN_OPTION; }

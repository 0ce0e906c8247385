// Runs a program, with no shell, and collects what it printed and what it cost.
#pragma once

#include <atomic>
#include <functional>

#include "toolchains/support/toolchain.h"

namespace kninja {

/// Set for the compilers that kninja runs, so that a launcher beneath one only hands the call on.
inline constexpr const char* kNestedVariable = "KNINJA_NESTED";

struct Process {
  Strings argv;  ///< argv[0] is a path.
  std::string directory;
  Environment environment;  ///< All that it gets.
  double time_limit = 0;    ///< Seconds. 0 for none.

  /// For a program that manages children of its own. It stays in this process group and is asked
  /// to stop; any other gets a group of its own, which is killed.
  bool is_supervisor = false;
  /// For a supervisor within a host program: it is stopped when this becomes true, and gets a
  /// process group of its own, since the host decides what Ctrl-C means.
  const std::atomic<bool>* stop = nullptr;
  int inherited_fd = -1;
  int inherited_as = -1;  ///< Its number in the child, if not the same.
  /// If set, gets standard output as it comes, and an empty piece ten times a second or more.
  /// Only the end of a long standard error is then kept.
  std::function<void(std::string_view)> on_output;
  /// If set, runs in the child just before the program does. It may only make system calls.
  std::function<void()> before_start;
};

struct ProcessResult {
  int status = 0;
  int signal = 0;
  bool timed_out = false;
  std::string out;
  std::string err;
  uint64_t peak_memory = 0;  ///< Bytes, of its largest process.

  bool ok() const { return status == 0 && signal == 0 && !timed_out; }
};

/// An error if it could not start, or this process was interrupted. The child dies with its parent.
Expected<ProcessResult> run_process(const Process& command);

/// A name with a slash is taken as it is. The result is absolute, with links left as they are,
/// since compilers act on the name they were called by.
std::optional<std::string> find_program(const std::string& name, const std::string& search_path);

Environment current_environment();

/// "NAME=VALUE" for each variable.
Strings assignments_of(const Environment& environment);
/// The list as exec takes it. It points into `strings`.
std::vector<char*> null_ended(Strings& strings);

}  // namespace kninja

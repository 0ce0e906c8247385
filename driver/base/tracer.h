// Follows a tree of processes with ptrace, and logs the paths in their system calls.
#pragma once

#include <sys/types.h>

#include <string_view>

namespace kninja {

/// The log is a run of entries: one of these, an absolute path, and a zero byte.
enum class Traced : char {
  Opened = 'o',
  Written = 'w',
  Examined = 'e',
  Program = 'p',  ///< What made the calls that follow.
  Lacking = 'l',  ///< Nothing was at the path of the entry before. It has no path of its own.
  Missed = 'm',   ///< Something could not be seen. It has no path, and nor has the next.
  Ended = 'z',
};

/// The body of a process of its own. When a byte comes on `channel`, it attaches to `first` and
/// answers with a byte. It exits when that process has. Whatever is still running then, such as a
/// server that a wrapper started, goes on unharmed. So does a child whose program's name begins
/// with `unwatched`, unless that is empty.
[[noreturn]] void trace_process(pid_t first, int channel, int log, std::string_view unwatched);

}  // namespace kninja

// What /proc says of another process.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace kninja {

struct ProcessInfo {
  std::string name;
  pid_t parent = 0;
  bool ended = true;     ///< Also if there is no such process.
  std::string started;   ///< Tells it from a later process with its id.
  bool stopped = false;  ///< As by Ctrl-Z.

  bool is_ninja() const;
  int64_t age() const;  ///< In nanoseconds.
};

ProcessInfo process_info(const std::string& pid);
/// Empty if there is no such process.
std::vector<std::string> command_line_of(const std::string& pid);

}  // namespace kninja

// Tells the user, once, whom a wait that drags on is for.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <string>
#include <vector>

namespace kninja {

/// Starts each line that says so.
inline constexpr std::string_view kWaitingPrefix = "kninja: waiting ";

/// "process 12 (kninja tune) in /src". With none, it is one that cannot be seen from here.
std::string describe_holders(const std::vector<pid_t>& holders);

class LongWait {
 public:
  /// Whether it has lasted this long, and nothing has been said yet.
  bool is_due(std::chrono::seconds after) const {
    return !has_spoken_ && std::chrono::steady_clock::now() - start_ >= after;
  }

  void say(const std::vector<pid_t>& holders, std::string_view why);

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  bool has_spoken_ = false;
};

/// Writes a line where it is seen before this process ends. Ninja holds back what its commands
/// print, so under Ninja that is Ninja's own output.
void say_at_once(std::string_view line);

}  // namespace kninja

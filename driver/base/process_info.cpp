#include "driver/base/process_info.h"

#include <unistd.h>

#include <ctime>

#include "driver/base/files.h"

namespace kninja {

bool ProcessInfo::is_ninja() const { return is_one_of(name, {"ninja", "ninja-build", "samu"}); }

int64_t ProcessInfo::age() const {
  constexpr int64_t kSecond = 1'000'000'000;
  timespec up{};
  ::clock_gettime(CLOCK_BOOTTIME, &up);
  const int64_t ticks = std::strtoll(started.c_str(), nullptr, 10);
  return up.tv_sec * kSecond + up.tv_nsec - ticks * (kSecond / ::sysconf(_SC_CLK_TCK));
}

ProcessInfo process_info(const std::string& pid) {
  // "pid (name) state parent ...", where the name may hold anything.
  constexpr size_t kStartTime = 19;
  const std::string line = read_if_present(cat("/proc/", pid, "/stat")).value_or("");
  const size_t open = line.find('(');
  const size_t close = line.rfind(')');
  if (open == std::string::npos || close == std::string::npos) return {};
  const std::vector<std::string_view> fields = split(std::string_view(line).substr(close + 1), " ");
  if (fields.size() <= kStartTime) return {};
  return {line.substr(open + 1, close - open - 1), std::atoi(fields[1].data()), fields[0] == "Z",
          std::string(fields[kStartTime]), fields[0] == "T"};
}

Strings command_line_of(const std::string& pid) {
  const std::string line = read_if_present(cat("/proc/", pid, "/cmdline")).value_or("");
  const std::vector<std::string_view> words = split(line, {"\0", 1});
  return {words.begin(), words.end()};
}

}  // namespace kninja

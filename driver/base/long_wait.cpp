#include "driver/base/long_wait.h"

#include <fcntl.h>
#include <unistd.h>

#include "driver/base/files.h"
#include "driver/base/process_info.h"

namespace kninja {
namespace {

/// Only the start of its command: the rest may be long, or hold a password.
std::string describe_process(pid_t pid) {
  const std::string number = std::to_string(pid);
  Strings words = command_line_of(number);
  if (words.empty()) return "process " + number;
  words[0] = std::string(file_name(words[0]));
  words.resize(words[0] == "kninja" && words.size() > 1 ? 2 : 1);
  return cat("process ", number, " (", join(words, " "),
             process_info(number).stopped ? ", stopped" : "", ") in ",
             link_target(cat("/proc/", number, "/cwd")));
}

}  // namespace

std::string describe_holders(const std::vector<pid_t>& holders) {
  if (holders.empty()) return "a process of another user, container or machine";
  return printable(describe_process(holders[0])) +
         (holders.size() > 1 ? " and " + counted(holders.size() - 1, "other") : "");
}

void LongWait::say(const std::vector<pid_t>& holders, std::string_view why) {
  has_spoken_ = true;
  say_at_once(cat(kWaitingPrefix, "for ", describe_holders(holders), ": ", why));
}

void say_at_once(std::string_view line) {
  const std::string parent = std::to_string(::getppid());
  const FileDescriptor ninja =
      process_info(parent).is_ninja()
          ? open_file(cat("/proc/", parent, "/fd/1"), O_WRONLY | O_APPEND | O_NONBLOCK | O_NOCTTY)
          : FileDescriptor();
  const int stream = ninja ? ninja.get() : STDERR_FILENO;
  // On a terminal it takes the place of the line that shows progress.
  const std::string text = cat(::isatty(stream) != 0 ? "\r" : "", line, "\n");
  std::ignore = ::write(stream, text.data(), text.size());
}

}  // namespace kninja

#include "driver/schedule/outer_build.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <charconv>

#include "driver/base/machine.h"
#include "driver/base/process.h"
#include "driver/base/process_info.h"

namespace kninja {
namespace {

int number_at(std::string_view text) {
  int number = -1;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

bool is_make(const ProcessInfo& info) { return is_one_of(info.name, {"make", "gmake"}); }

/// The id of the nearest make above this process, or "".
std::string find_make() {
  for (pid_t pid = ::getppid(); pid >= 1;) {
    const ProcessInfo info = process_info(std::to_string(pid));
    if (is_make(info)) return std::to_string(pid);
    pid = info.parent;
  }
  return "";
}

/// The nearest scheduler above the Ninja that runs this build's own graph.
pid_t find_scheduler() {
  bool passed_own = false;
  for (pid_t pid = ::getppid(); pid > 1;) {
    const ProcessInfo info = process_info(std::to_string(pid));
    if ((info.is_ninja() || is_make(info)) && std::exchange(passed_own, true)) return pid;
    pid = info.parent;
  }
  return 0;
}

/// Opened anew, so that reading without blocking changes nothing for make. `holder` is the process
/// whose descriptors MAKEFLAGS names.
FileDescriptor open_job_server(const std::string& makeflags, const std::string& holder = "self") {
  std::string auth;
  for (const std::string& word : split_words(makeflags)) {
    if (starts_with_any(word, {"--jobserver-auth=", "--jobserver-fds="}))
      auth = word.substr(word.find('=') + 1);
  }
  if (auth.starts_with("fifo:")) return open_file(auth.substr(5), O_RDWR | O_NONBLOCK);
  const int read_end = number_at(auth);
  const int write_end = number_at(std::string_view(auth).substr(auth.find(',') + 1));
  const auto path_of = [&](int fd) { return cat("/proc/", holder, "/fd/", std::to_string(fd)); };
  struct stat reading {};
  struct stat writing {};
  if (read_end < 3 || ::stat(path_of(read_end).c_str(), &reading) != 0 ||
      ::stat(path_of(write_end).c_str(), &writing) != 0 || !S_ISFIFO(reading.st_mode) ||
      reading.st_ino != writing.st_ino) {
    return FileDescriptor();
  }
  return open_file(path_of(read_end), O_RDWR | O_NONBLOCK);
}

/// Ninja takes tokens from version 1.13, though only from a named pipe, and the builds on PyPI from
/// any pipe. -j turns that off.
bool parent_takes_tokens(const std::string& makeflags) {
  const std::string parent = std::to_string(::getppid());
  const auto sets_jobs = [](std::string_view word) {
    return word.starts_with('-') && word.find('j') == word.find_first_not_of("-v");
  };
  if (!process_info(parent).is_ninja() || std::ranges::any_of(command_line_of(parent), sets_jobs))
    return false;
  const std::string version =
      value_of(run_process({{cat("/proc/", parent, "/exe"), "--version"}, "/"}))
          .value_or(ProcessResult())
          .out;
  const std::pair numbers(number_at(version), number_at(version.substr(version.find('.') + 1)));
  return contains(version, "jobserver") ||
         (numbers >= std::pair(1, 13) && contains(makeflags, "=fifo:"));
}

}  // namespace

JobToken::~JobToken() {
  if (in_use_ != nullptr) *in_use_ = false;
  if (fd_ >= 0) std::ignore = ::write(fd_, &token_, 1);
}

OuterBuild OuterBuild::detect(const Environment& environment) {
  OuterBuild outer;
  outer.server_ = open_job_server(variable(environment, "MAKEFLAGS"));
  if (!outer.server_) outer.scheduler_ = find_scheduler();
  if (outer.server_ && parent_takes_tokens(variable(environment, "MAKEFLAGS")))
    outer.own_token_in_use_ = std::make_unique<std::atomic<bool>>(false);
  return outer;
}

OuterBuild OuterBuild::around_call(const Environment& environment) {
  OuterBuild outer;
  outer.own_token_in_use_ = std::make_unique<std::atomic<bool>>(false);
  outer.limit_for_extras_ = usable_cores();
  if (const int jobs = number_at(trim(variable(environment, "MAX_JOBS"))); jobs > 0)
    outer.limit_for_extras_ = std::min<unsigned>(outer.limit_for_extras_, jobs);
  const std::string makeflags = variable(environment, "MAKEFLAGS");
  if (!contains(makeflags, "--jobserver-")) return outer;
  // Before version 4.4, make hands its pipe only to commands that it takes for another make.
  const std::string make = find_make();
  outer.server_ = open_job_server(makeflags, make.empty() ? "self" : make);
  // A job server that is out of reach allows nothing more.
  if (!outer.server_) outer.limit_for_extras_ = 1;
  return outer;
}

std::optional<JobToken> OuterBuild::try_take(unsigned running, unsigned cores) const {
  if (own_token_in_use_ ? !own_token_in_use_->exchange(true) : running == 0)
    return JobToken(own_token_in_use_.get());
  if (server_) {
    char token = 0;
    if (::read(server_.get(), &token, 1) != 1) return std::nullopt;
    return JobToken(server_.get(), token);
  }
  if (scheduler_ == 0) return JobToken();
  unsigned outer_jobs = 0;  // This build is one of them.
  for (const std::string& pid : list_directory("/proc")) {
    if (!is_digit(pid[0])) continue;
    const ProcessInfo info = process_info(pid);
    outer_jobs += info.parent == scheduler_ && !info.ended ? 1 : 0;
  }
  return running + outer_jobs <= cores ? std::optional(JobToken()) : std::nullopt;
}

}  // namespace kninja

#include "driver/base/lock_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "driver/base/interrupt.h"
#include "driver/base/long_wait.h"

namespace kninja {
namespace {

struct flock byte_range(short type, uint64_t position) {
  struct flock range {};
  range.l_type = type;
  range.l_whence = SEEK_SET;
  range.l_start = static_cast<off_t>(position);
  range.l_len = 1;
  return range;
}

/// Of /proc's account of an open file, which has a line "lock: ... FIRST LAST" for each range.
bool shows_lock(std::string_view account, uint64_t first, uint64_t last) {
  return std::ranges::any_of(split(account, "\n"), [&](std::string_view line) {
    const std::vector<std::string_view> words = split(line, " ");
    const auto number = [&](size_t from_end) {
      return std::strtoull(words[words.size() - from_end].data(), nullptr, 10);
    };
    return line.starts_with("lock:") && words.size() > 2 && number(2) <= last && first <= number(1);
  });
}

}  // namespace

LockFile::LockFile(const std::string& path, mode_t mode)
    : file_(open_file(path, O_RDWR | O_NOFOLLOW)) {
  if (file_) return;
  file_ = open_file(path, O_RDWR | O_CREAT | O_NOFOLLOW, mode);
  if (file_) ::fchmod(file_.get(), mode);
}

bool LockFile::try_lock(uint64_t position) const {
  struct flock range = byte_range(F_WRLCK, position);
  return ::fcntl(fd(), F_OFD_SETLK, &range) == 0 || (errno != EAGAIN && errno != EACCES);
}

Expected<bool> LockFile::lock(uint64_t position, std::chrono::milliseconds timeout,
                              std::string_view why) const {
  using std::chrono::milliseconds;
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  LongWait wait;
  for (milliseconds step(1); !try_lock(position); step = std::min(2 * step, milliseconds(16))) {
    if (std::chrono::steady_clock::now() >= deadline) return false;
    if (!why.empty() && wait.is_due(std::chrono::seconds(5)))
      wait.say(holders(position, position), why);
    KNINJA_TRY(pause_for(step));
  }
  return true;
}

void LockFile::unlock(uint64_t position) const {
  struct flock range = byte_range(F_UNLCK, position);
  ::fcntl(fd(), F_OFD_SETLK, &range);
}

void LockFile::keep_through_exec(uint64_t position) const {
  unlock(position);
  struct flock range = byte_range(F_WRLCK, position);
  ::fcntl(fd(), F_SETLK, &range);
  ::fcntl(fd(), F_SETFD, 0);
}

bool LockFile::is_held_by_another(uint64_t position) const {
  struct flock range = byte_range(F_WRLCK, position);
  return ::fcntl(fd(), F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}

std::vector<pid_t> LockFile::holders(uint64_t first, uint64_t last) const {
  // By name, since a look at each open file could hang on one of a network file system.
  const std::string path = link_target("/proc/self/fd/" + std::to_string(fd()));
  std::vector<pid_t> found;
  for (const std::string& pid : list_directory("/proc")) {
    const auto holds = [&](const std::string& open) {
      return link_target(cat("/proc/", pid, "/fd/", open)) == path &&
             shows_lock(read_if_present(cat("/proc/", pid, "/fdinfo/", open)).value_or(""), first,
                        last);
    };
    if (is_digit(pid[0]) && std::ranges::any_of(list_directory(cat("/proc/", pid, "/fd")), holds))
      found.push_back(std::stoi(pid));
  }
  std::ranges::sort(found);
  return found;
}

uint64_t LockFile::read_word(size_t index) const {
  uint64_t value = 0;
  return ::pread(fd(), &value, sizeof(value), static_cast<off_t>(index * sizeof(value))) ==
                 sizeof(value)
             ? value
             : 0;
}

void LockFile::write_word(size_t index, uint64_t value) const {
  std::ignore = ::pwrite(fd(), &value, sizeof(value), static_cast<off_t>(index * sizeof(value)));
}

}  // namespace kninja

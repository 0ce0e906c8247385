#include "driver/base/lock_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "driver/base/interrupt.h"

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

Expected<bool> LockFile::lock(uint64_t position, std::chrono::milliseconds patience) const {
  using std::chrono::milliseconds;
  const auto deadline = std::chrono::steady_clock::now() + patience;
  for (milliseconds step(1); !try_lock(position); step = std::min(2 * step, milliseconds(16))) {
    if (std::chrono::steady_clock::now() >= deadline) return false;
    KNINJA_TRY(pause_for(step));
  }
  return true;
}

void LockFile::unlock(uint64_t position) const {
  struct flock range = byte_range(F_UNLCK, position);
  ::fcntl(fd(), F_OFD_SETLK, &range);
}

bool LockFile::is_held_by_another(uint64_t position) const {
  struct flock range = byte_range(F_WRLCK, position);
  return ::fcntl(fd(), F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}

uint64_t LockFile::read_word(size_t index) const {
  uint64_t value = 0;
  return ::pread(fd(), &value, sizeof(value), static_cast<off_t>(index * sizeof(value))) ==
                 sizeof(value)
             ? value
             : 0;
}

void LockFile::write_word(size_t index, uint64_t value) const {
  [[maybe_unused]] const ssize_t written =
      ::pwrite(fd(), &value, sizeof(value), static_cast<off_t>(index * sizeof(value)));
}

}  // namespace kninja

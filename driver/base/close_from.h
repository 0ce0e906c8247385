// closefrom(), which glibc has only from 2.34. The portable wheel is built for 2.28.
#pragma once

#include <sys/syscall.h>
#include <unistd.h>

namespace kninja {

/// Closes `first` and every later descriptor. It makes only system calls, so it is safe after fork.
inline void close_from(int first) {
  if (::syscall(SYS_close_range, first, ~0U, 0) == 0) return;
  // Linux before 5.9. The lowest free number is always handed out, and the limit may be a billion.
  constexpr int kMostOpen = 1 << 14;
  for (int fd = first; fd < kMostOpen; ++fd) ::close(fd);
}

}  // namespace kninja

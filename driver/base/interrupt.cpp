#include "driver/base/interrupt.h"

#include <poll.h>
#include <sys/eventfd.h>

#include <atomic>
#include <csignal>

namespace kninja {
namespace {

std::atomic<int> caught_signal = 0;
std::atomic<int> event_fd = -1;

void on_signal(int signal) {
  const int saved = errno;
  caught_signal = signal;
  ::eventfd_write(event_fd, 1);
  errno = saved;
}

}  // namespace

void catch_interrupts() {
  event_fd = ::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  struct sigaction action {};
  action.sa_handler = on_signal;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction before {};
    ::sigaction(signal, &action, &before);
    if (signal == SIGHUP && before.sa_handler == SIG_IGN)
      ::sigaction(signal, &before, nullptr);  // nohup
  }
  // A closed pipe or a file size limit is then an error to handle, not sudden death.
  action.sa_handler = SIG_IGN;
  for (const int signal : {SIGPIPE, SIGXFSZ}) ::sigaction(signal, &action, nullptr);
}

int interrupt_signal() { return caught_signal; }

int interrupt_fd() { return event_fd; }

Error check_interrupt() { return caught_signal == 0 ? Error::success() : failure("interrupted"); }

Error pause_for(std::chrono::milliseconds time) {
  pollfd event{event_fd, POLLIN, 0};
  ::poll(&event, 1, static_cast<int>(time.count()));
  return check_interrupt();
}

}  // namespace kninja

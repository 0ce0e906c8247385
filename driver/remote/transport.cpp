#include "driver/remote/transport.h"

#include "driver/base/interrupt.h"

namespace kninja {

void Deadline::extend(size_t bytes, size_t answers) {
  constexpr double kSlowestBytesPerSecond = 250'000;
  constexpr double kSecondsPerAnswer = 0.01;
  // So fast a transfer is always let run.
  constexpr double kFastBytesPerSecond = 20'000'000;
  left_ = std::min(limit_, left_ + static_cast<double>(bytes) / kFastBytesPerSecond);
  const double earned = std::min({limit_ - left_, worth,
                                  static_cast<double>(bytes) / kSlowestBytesPerSecond +
                                      static_cast<double>(answers) * kSecondsPerAnswer});
  left_ += earned;
  worth -= earned;
}

Error Deadline::check() {
  const auto before = last_;
  resume();
  left_ -= std::chrono::duration<double>(last_ - before).count();
  if (stop_ != nullptr && *stop_) return failure("the build was cancelled");
  if (left_ < 0) return failure(formatted("it is too slow: KNINJA_REMOTE_TIMEOUT is %g s", limit_));
  return check_interrupt();
}

}  // namespace kninja

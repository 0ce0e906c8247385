// The make or Ninja that started this build, whose -j must hold too.
#pragma once

#include <atomic>

#include "driver/base/files.h"
#include "toolchains/support/toolchain.h"

namespace kninja {

/// Permission from make's job server to run one job more. Given back when destroyed.
class JobToken {
 public:
  JobToken() = default;
  JobToken(int fd, char token) : fd_(fd), token_(token) {}
  /// For the one that the outer build took to start this process.
  explicit JobToken(std::atomic<bool>* in_use) : in_use_(in_use) {}
  JobToken(JobToken&& other) noexcept
      : fd_(std::exchange(other.fd_, -1)),
        token_(other.token_),
        in_use_(std::exchange(other.in_use_, nullptr)) {}
  ~JobToken();

  /// Whether it is the one that this process was started with.
  bool is_own() const { return in_use_ != nullptr; }

 private:
  int fd_ = -1;
  char token_ = 0;
  std::atomic<bool>* in_use_ = nullptr;
};

class OuterBuild {
 public:
  /// For a runner. Call it before opening any file, since MAKEFLAGS may name descriptors that
  /// make did not pass on.
  static OuterBuild detect(const Environment& environment);
  /// For a compiler call, which the outer build has given one job. Its steps may take more.
  static OuterBuild around_call(const Environment& environment);

  /// Asks to run a job beside `running` others of this build. The outer build gave it one to run
  /// in. More come from the job server if there is one, else from the cores that the outer build's
  /// other jobs leave idle. Several threads may ask at once.
  std::optional<JobToken> try_take(unsigned running, unsigned cores) const;

  /// For a call: it starts a second job only while the machine has fewer than this. Otherwise 0.
  unsigned limit_for_extras() const { return limit_for_extras_; }

 private:
  FileDescriptor server_;
  pid_t scheduler_ = 0;
  unsigned limit_for_extras_ = 0;
  /// Set for a call, and if Ninja is the job server's client and so has a token for each runner.
  std::unique_ptr<std::atomic<bool>> own_token_in_use_;
};

}  // namespace kninja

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
  /// For the one that Ninja took to start this process.
  explicit JobToken(std::atomic<bool>* in_use) : in_use_(in_use) {}
  JobToken(JobToken&& other) noexcept
      : fd_(std::exchange(other.fd_, -1)),
        token_(other.token_),
        in_use_(std::exchange(other.in_use_, nullptr)) {}
  ~JobToken();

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

  /// Asks to run a job beside `running` others of this build. The outer build gave it one to run
  /// in. More come from the job server if there is one, else from the cores that the outer build's
  /// other jobs leave idle.
  std::optional<JobToken> try_take(unsigned running, unsigned cores) const;

 private:
  FileDescriptor server_;
  pid_t scheduler_ = 0;
  /// Set if Ninja is the job server's client, and so has a token for each runner that it starts.
  std::unique_ptr<std::atomic<bool>> own_token_in_use_;
};

}  // namespace kninja

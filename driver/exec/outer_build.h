// The make or Ninja that started this build, whose -j must hold too.
#pragma once

#include "driver/base/files.h"
#include "toolchains/toolchain.h"

namespace kninja {

/// Permission from make's job server to run one job more. Given back when destroyed.
class JobToken {
 public:
  JobToken() = default;
  JobToken(int fd, char token) : fd_(fd), token_(token) {}
  JobToken(JobToken&& other) noexcept : fd_(std::exchange(other.fd_, -1)), token_(other.token_) {}
  ~JobToken();

 private:
  int fd_ = -1;
  char token_ = 0;
};

class OuterBuild {
 public:
  /// For a runner. Call it before opening any file, since MAKEFLAGS may name descriptors that
  /// make did not pass on.
  static OuterBuild detect(const Environment& environment);

  /// The outer build gave this one a job to run in. Asks for one more, beside `running` others of
  /// this build: from the job server if there is one, else from the cores that the outer build's
  /// other jobs leave idle.
  std::optional<JobToken> try_take(unsigned running, unsigned cores) const;

 private:
  FileDescriptor server_;
  pid_t scheduler_ = 0;
};

}  // namespace kninja

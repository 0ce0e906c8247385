// The remote cache for a process that makes one compile, or a few.
#pragma once

#include <mutex>

#include "driver/remote/records.h"

namespace kninja {

/// A build is many such processes, so the machine remembers for them that the remote is down. Safe
/// to use from several threads.
class RemoteOnDemand {
 public:
  /// `build` is the same for the processes of one build.
  RemoteOnDemand(Environment environment, const Store& store, std::string build)
      : environment_(std::move(environment)), store_(store), build_(std::move(build)) {}

  /// Does nothing if there is no remote, or it is down.
  void use(const std::function<void(Remote&)>& action) { use(false, action); }
  /// Only if it may be written.
  void push(const UsedRecord& record) { push(false, record); }

  /// A compile has dozens of steps. They have a time-out of their own, so that a remote that is too
  /// slow for them still serves whole results.
  void pull_step(const RecipeKey& key);
  void push_step(const UsedRecord& record) { push(true, record); }

  /// A line about the last fault, or "".
  const std::string& warning() const { return warning_; }

 private:
  void use(bool for_steps, const std::function<void(Remote&)>& action);
  void push(bool for_steps, const UsedRecord& record);

  Environment environment_;
  const Store& store_;
  std::string build_;
  std::mutex mutex_;
  std::unique_ptr<Remote> for_results_;
  std::unique_ptr<Remote> for_steps_;
  std::string warning_;
};

}  // namespace kninja

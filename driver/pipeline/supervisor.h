// Runs Ninja on a plan and passes on each job's result as it ends.
#pragma once

#include <atomic>

#include "driver/base/lock_file.h"
#include "driver/plan/planner.h"

namespace kninja {

struct Listener {
  std::function<void(const Edge&, const JobResult&)> on_result;
  std::function<void()> on_tick = [] {};
  const std::atomic<bool>* stop = nullptr;  ///< See Process.
};

Expected<std::string> find_ninja(const Environment& environment);

/// A job that fails is a result with failures. An error is a failure that no job owned up to.
/// Ninja and its runners inherit `lock`, so it outlives this process if they do.
Error run_ninja(const Plan& plan, const JobContext& context, const std::string& program,
                const Environment& environment, const LockFile& lock, const Listener& listener);

}  // namespace kninja

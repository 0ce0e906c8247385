// What a person sees during and after a build.
#pragma once

#include "driver/cli/commands.h"
#include "driver/job/messages.h"
#include "driver/pipeline/costs.h"
#include "driver/plan/planner.h"

namespace kninja {

/// On a terminal, one line that is redrawn. In a log, a line for each job that ends.
class Progress {
 public:
  /// Planning has lasted from `start` until now. `noun` is what the plan compiles.
  Progress(const Invoker& invoker, const Plan& plan, int64_t start,
           std::string_view noun = "kernel");

  Listener listener();
  void clear();
  /// The failures, first one first, or else the slowest files, the outputs in `build_dir` if one is
  /// given, the counts and the times.
  void summarize(const std::string& build_dir);

  /// All results so far, the cached ones included.
  const JobResult& results() const { return results_; }
  size_t compiled() const { return compiled_; }
  const StepCounts& steps() const { return steps_; }

 private:
  void on_result(const Edge& edge, const JobResult& result);
  void redraw();
  void print(std::string_view text);
  void add(const JobResult& result);

  const Plan& plan_;
  bool terminal_;
  int64_t start_;
  MessageWriter messages_;
  JobResult results_;
  StepCounts steps_;
  size_t to_compile_ = 0;
  size_t done_ = 0;
  size_t compiled_ = 0;
  uint64_t saved_microseconds_ = 0;
  bool drawn_ = false;
};

}  // namespace kninja

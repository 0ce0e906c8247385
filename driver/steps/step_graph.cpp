#include "driver/steps/step_graph.h"

#include <future>

#include "driver/base/files.h"
#include "driver/job/failure_summary.h"

namespace kninja {
namespace {

/// Each step has a thread, which waits for the steps that it needs and then for a slot.
class StepGraph {
 public:
  StepGraph(const std::vector<Step>& steps, const std::string& warnings, StepAction run_step)
      : steps_(steps), warnings_(warnings), run_step_(run_step), ends_(steps.size()) {}

  std::optional<ProcessResult> run() {
    std::vector<std::shared_future<void>> done;
    for (size_t i = 0; i < ends_.size(); ++i) {
      std::vector<std::shared_future<void>> needed;
      for (const size_t before : steps_before(steps_, i)) needed.push_back(done[before]);
      // No object may appear when an earlier step has failed.
      if (i + 1 == ends_.size()) needed = done;
      done.push_back(std::async(std::launch::async, [this, i, needed] {
        for (const auto& step : needed) step.wait();
        end_step(i);
      }));
    }
    for (const auto& step : done) step.wait();
    return sum_up();
  }

 private:
  /// The driver would stop at the first failure in its order, so the steps before that still run.
  void end_step(size_t index) {
    if (first_failure_ < index) return;
    Expected<ProcessResult> run = run_step_(steps_[index]);
    // A step that kninja itself could not see through counts as one that could not start.
    const ProcessResult& end = ends_[index] =
        value_of(std::move(run)).value_or(ProcessResult{.status = 127});
    size_t first = first_failure_;
    while (!end.ok() && index < first && !first_failure_.compare_exchange_weak(first, index)) {
    }
  }

  std::optional<ProcessResult> sum_up() const {
    ProcessResult whole{.err = warnings_};
    for (size_t i = 0; i < ends_.size() && whole.ok(); ++i) {
      const ProcessResult& run = ends_[i];
      const bool crashed = run.signal != 0 || run.status == 126 || run.status == 127;
      if (crashed && !run.timed_out && !ran_out_of_memory(run)) return std::nullopt;
      whole = {run.status,          run.signal,
               run.timed_out,       whole.out + run.out,
               whole.err + run.err, std::max(whole.peak_memory, run.peak_memory)};
    }
    return whole;
  }

  const std::vector<Step>& steps_;
  const std::string& warnings_;
  StepAction run_step_;
  std::vector<ProcessResult> ends_;
  std::atomic<size_t> first_failure_ = SIZE_MAX;
};

}  // namespace

std::optional<ProcessResult> run_side_by_side(const std::vector<Step>& steps,
                                              const std::string& warnings, StepAction run_step) {
  return StepGraph(steps, warnings, run_step).run();
}

}  // namespace kninja

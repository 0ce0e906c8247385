// Runs one step of a compile in a slot of its own, or takes its result from the store.
#pragma once

#include <mutex>

#include "driver/steps/nvcc_steps.h"
#include "rules/steps/step.h"

namespace kninja {

/// Text in it has been through hide_files().
struct StepResult {
  Strings files;  ///< One for each of Step::writes.
  ProcessResult run;
  uint64_t microseconds = 0;  ///< That it took to make, and so the most that a download may take.

  std::string said() const { return run.out + run.err; }
};

/// Safe to use from several threads.
class StepRunner {
 public:
  /// `settings` are variables that the steps get besides the call's own.
  StepRunner(const StepCall& call, StepMeans& means, const Environment& settings);

  const StepCall& call() const { return call_; }
  const Store* store() const { return means_.store; }
  StepMeans& means() { return means_; }

  /// Here or on the cluster. A step that is killed for memory is tried again with no other job
  /// beside it.
  Expected<ProcessResult> run(const Step& step, bool may_send = true);
  /// A CompileHost step, on the cluster. Nothing if it is to run here.
  Expected<std::optional<ProcessResult>> send_host(const Step& host);
  /// As run(), unless the store has a result for the same command and input.
  Expected<ProcessResult> run_or_fetch(const Step& step);

  /// Its last time, or 0, and its memory.
  PastCompile expected(const Step& step) const;
  /// The bytes of Step::reads, hidden as a result's are.
  Expected<Strings> read_inputs(const Step& step) const;
  /// Names the step in every compile of this call, whatever its input.
  RecipeKey name_of(const Step& step) const;
  RecipeKey key_of(const Step& step, const Strings& inputs) const;

  /// What a run left on disk. It has no files if the run failed.
  Expected<StepResult> collect(const Step& step, ProcessResult run) const;
  /// Writes its files as the step would.
  Expected<ProcessResult> restore(const Step& step, const StepResult& result) const;
  void note(const Step& step, StepRun::How how, int64_t begin);

  /// In the store, and then in the remote cache.
  std::optional<StepResult> find(const RecipeKey& key) const;
  void keep(const RecipeKey& key, const StepResult& result) const;

 private:
  Process process_for(const Step& step) const;
  ProcessResult ended(const Step& step, StepRun::How how, Placement placement);

  const StepCall& call_;
  StepMeans& means_;
  Environment environment_;
  RecipeKey tools_;
  std::mutex mutex_;
};

}  // namespace kninja

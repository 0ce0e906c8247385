// Compiles a set of kernels: as one batch as far as that is safe, and the rest as smaller batches
// or alone, in parallel as slots allow.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "driver/compile/compiler.h"
#include "driver/compile/kernel_prefix.h"
#include "driver/compile/surveyor.h"
#include "driver/schedule/slots.h"

namespace kninja {

class Batcher {
 public:
  /// `finished` is called for each kernel once its result, if it has one, is in the store.
  Batcher(const CompileJob& job, const Store& store, const Slots& slots, JobResult& result,
          std::function<void(const RecipeKey&)> finished);

  /// `indices` are into the job's actions. A kernel that does not compile is a Failure in the
  /// result; an Error is about the machine, or an interrupt.
  Error compile(const std::vector<size_t>& indices);

  /// One that was compiled without a prefix, and is likely to be edited. May be null.
  const Kernel* kernel_to_prepare() const { return to_prepare_; }

 private:
  struct Task {
    Members members;
    bool needs_all_memory = false;
    /// From a batch that failed for no one's fault: halved and tried if this kernel compiles.
    Members on_success;
  };
  struct Output;
  /// A task's slot, which it gives up while another machine compiles, or steps take their own.
  struct Turn {
    uint64_t memory = 0;
    std::optional<Slot> slot;
    std::vector<StepRun> steps;
  };

  const KernelAction& action_of(const Member* member) const;
  void schedule(Task task);
  void schedule_halves(const Members& members);
  void work();
  /// A reproducible batch's member that stays alone has the object that any build gives it alone.
  Expected<bool> take_if_compiled_alone(const KernelAction& action);
  Error run(const Task& task);
  Error run_alone(const Task& task, Turn& turn);
  Error run_batch(const Members& members, Turn& turn);
  Error compile_batch(const Survey& found, int64_t begin, Turn& turn);
  void schedule_groups(const std::vector<Members>& groups);
  Expected<ProcessResult> run_compiler(Compiler& compiler, const Members& members,
                                       Observer& observer, Turn& turn);
  Expected<ProcessResult> run_anywhere(Compiler& compiler, const Members& members,
                                       Observer& observer, Turn& turn, StepMeans& means);
  Expected<ProcessResult> run_with_prefixes(Compiler& compiler, const Members& members,
                                            Observer& observer, KernelPrefixes& prefixes);
  /// After a compile was observed: whether it must be done again, with no prefix.
  bool prefix_hid_a_header(const Observer& observer);
  void split_after_failure(const Members& members, const ProcessResult& run);
  /// `run` is the compile, if repeating it would show the problem.
  void fail(const Member* member, const std::string& problem, const ProcessResult* run = nullptr);
  Error finish(const Members& members, Output output, Observer& observer);
  void note_event(const char* what, const Members& members, int64_t begin,
                  std::vector<StepRun> steps = {});

  const CompileJob& job_;
  const Store& store_;
  const Slots& slots_;
  std::function<void(const RecipeKey&)> finished_;
  std::vector<Member> members_;  ///< One for each action.
  int64_t started_ = 0;
  std::atomic<bool> avoids_prefixes_ = false;

  std::mutex mutex_;  ///< For all below.
  std::condition_variable changed_;
  JobResult& result_;
  std::deque<Task> queue_;
  std::vector<std::thread> helpers_;
  size_t busy_ = 0;
  std::optional<std::string> error_;
  const Kernel* to_prepare_ = nullptr;
};

}  // namespace kninja

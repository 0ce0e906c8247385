// Turns a compile's output into its kernels' records, in the store and in the job's result.
#pragma once

#include "driver/inputs/observer.h"
#include "driver/job/job.h"

namespace kninja {

/// One object, and what each kernel in it has of its own.
struct Compiled {
  std::string object;
  std::vector<const KernelAction*> actions;
  std::vector<Record> records;  ///< With their exports, prototypes, diagnostics and reasons.
  int64_t nanoseconds = 0;
  uint64_t peak_memory = 0;
  /// For each kernel, what it depends on. If empty, all depend on the same.
  std::vector<Observer*> observers;
};

/// A store that cannot take the result is a message in what this returns, not an error.
Expected<JobResult> record_compiled(const CompileJob& job, const Store& store, Compiled compiled,
                                    Observer& observer);

/// "cd ROOT && VARIABLE=value ": what goes before a command that repeats one of the job's.
std::string shell_prefix(const JobContext& context);

}  // namespace kninja

// Shared prefixes, for the kernels of a manifest.
#pragma once

#include "driver/job/job.h"
#include "driver/prefix/prefixes.h"

namespace kninja {

/// The prefixes for compiling with a job's setup and these macros.
class KernelPrefixes {
 public:
  /// Null if the job can use none.
  static std::unique_ptr<KernelPrefixes> create(const CompileJob& job,
                                                const std::vector<Macro>& macros);
  KernelPrefixes(const JobContext& context, PrefixSetting setting);

  Prefixes* operator->() { return &prefixes_; }

 private:
  Store store_;
  DigestCache digests_;
  Prefixes prefixes_;
};

PrefixSource prefix_source(const Kernel& kernel);

/// These are about to be compiled. A kernel that is alone is a batch of one.
void announce_batches(const CompileJob& job,
                      const std::vector<std::vector<const Kernel*>>& batches);

/// Makes a prefix for later edits of this kernel, in a process that no build waits for. Returns at
/// once. Call it with no other thread running.
void prepare_edits_in_background(const CompileJob& job, const Kernel& kernel);

}  // namespace kninja

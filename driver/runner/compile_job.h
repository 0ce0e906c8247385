// A compile edge: claims its kernels, looks again, and compiles what is still missing.
#pragma once

#include "driver/job/job.h"
#include "driver/schedule/outer_build.h"
#include "driver/store/lookup.h"

namespace kninja {

Error run_compile_job(const CompileJob& job, const OuterBuild& outer, JobResult& result);

inline Lookup::Batched batched_if_allowed(const KernelAction& action) {
  return action.may_batch ? Lookup::Batched::Allowed : Lookup::Batched::Refused;
}

/// The kernel's record, with its object checked and copied into the work folder.
Expected<std::optional<Record>> fetch_kernel(const Store& store, Lookup& lookup,
                                             const std::string& build_dir,
                                             const KernelAction& action);

Lookup make_lookup(const JobContext& context, const Store& store, DigestCache& digests);

}  // namespace kninja

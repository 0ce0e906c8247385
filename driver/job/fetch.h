// Brings a kernel's result from the store into the build's work folder, and reads it there.
#pragma once

#include "driver/job/job.h"
#include "driver/store/lookup.h"

namespace kninja {

inline Lookup::Batched batched_if_allowed(const KernelAction& action) {
  return action.may_batch ? Lookup::Batched::Allowed : Lookup::Batched::Refused;
}

/// The kernel's record, with its object checked and copied into the work folder.
Expected<std::optional<Record>> fetch_kernel(const Store& store, Lookup& lookup,
                                             const std::string& build_dir,
                                             const KernelAction& action);

Lookup make_lookup(const JobContext& context, const Store& store, DigestCache& digests);

/// The build's own copy of a compile's output, checked.
Expected<std::string> read_output(const JobContext& context, const Digest& digest);

}  // namespace kninja

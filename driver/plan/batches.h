// Divides kernels into the sets that are tried as batches.
#pragma once

#include "driver/plan/actions.h"

namespace kninja {

using Batch = std::vector<size_t>;  ///< Into Actions::kernels.

/// About one batch for each job slot here or behind the launcher, shared out among groups by their
/// cost. Reads the kernels' text, and gives each that must compile alone its reason.
Expected<std::vector<Batch>> batches_for_speed(Actions& actions, const std::vector<size_t>& kernels,
                                               const JobContext& context);

/// Batches of all kernels that depend on the project alone. Each batch enters the keys of its
/// members, so that no other batch can stand in for it.
Expected<std::vector<Batch>> batches_for_reproducibility(Actions& actions);

/// Which of `shards` machines compiles each kernel. It depends on the project alone, so they agree
/// whatever their caches hold. `fixed` batches stay whole.
std::vector<uint32_t> deal_to_shards(const Actions& actions,
                                     const std::optional<std::vector<Batch>>& fixed,
                                     uint32_t shards);

/// What a kernel of this language tends to cost, if nothing is known of it.
uint64_t usual_microseconds(Language language);
uint64_t usual_memory(Language language);

}  // namespace kninja

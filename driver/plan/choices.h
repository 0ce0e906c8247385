// Applies `dispatch`: keeps the variants that are chosen, and adds the entry points. It only reads
// tuning results, and never measures.
#pragma once

#include "driver/plan/setups.h"
#include "driver/remote/remote.h"

namespace kninja {

struct Choices {
  std::vector<bool> dropped;  ///< One for each of the library's kernels.
  std::vector<KernelSpec> entry_points;
  Strings notes;
  bool lacks_timings = false;
};

/// `remote` may be null.
Expected<Choices> choose_variants(const LibrarySpec& library, const JobContext& context,
                                  const Environment& environment, SetupMaker& setups,
                                  DigestCache& digests, Remote* remote);

}  // namespace kninja

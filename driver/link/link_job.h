// A link edge: gathers objects, embeds constants, links, and puts the library in place.
#pragma once

#include "driver/job/job.h"
#include "driver/schedule/outer_build.h"
#include "driver/store/lookup.h"

namespace kninja {

/// What a library is made of, once all of it has been built.
struct LinkInputs {
  std::vector<const Record*> members;   ///< One for each of the job's members.
  std::vector<LibraryResult> siblings;  ///< Likewise.
};

RecipeKey link_key(const LinkJob& job, const LinkInputs& inputs);
RecipeKey link_history_name(const LinkJob& job);

/// Puts the library in place, if the store has a record of it and the store or the build directory
/// has its bytes. Adds it, and what the linker said of it, to `result`.
Expected<bool> use_cached_library(const LinkJob& job, const LinkInputs& inputs, const Store& store,
                                  Lookup& lookup, DigestCache& digests, JobResult& result);

Error run_link_job(const LinkJob& job, const OuterBuild& outer, JobResult& result);

}  // namespace kninja

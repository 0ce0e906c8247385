// Precompiled headers, for kernels that compile alone behind heavy includes.
//
// One is made once two builds have compiled the same includes, by a process that no build waits
// for. It is an entry of the store like any other, with the headers as its inputs.
#pragma once

#include "driver/exec/job.h"
#include "rules/batch/text.h"

namespace kninja {

/// A kernel's macros and the directives up to its last #include.
struct Prelude {
  BatchText text;
  RecipeKey key;
};

struct PrecompiledHeader {
  std::string path;
  Strings files;  ///< The headers in it.
};

/// Nothing if it could not be precompiled without a change in meaning.
std::optional<Prelude> prelude_of(const CompileJob& job, const Member& member);

std::optional<PrecompiledHeader> find_precompiled(const CompileJob& job, const Store& store,
                                                  const Prelude& prelude);

/// Notes that it was compiled from `size` bytes of headers. Returns whether to precompile it.
bool is_worth_precompiling(const Store& store, const Prelude& prelude, uint64_t size);

/// Returns at once. Call it with no other thread running.
void precompile_in_background(const CompileJob& job, const Prelude& prelude);

}  // namespace kninja

// Finds a compiled kernel's prototypes. Its text settles them, unless a header or a flag redefines
// one of their words, as "#define float double" does. Only then is its preprocessed text read.
#pragma once

#include "driver/compile/compiler.h"
#include "rules/batch/member.h"
#include "rules/symbols/c_header.h"

namespace kninja {

/// For the kernels of one object.
class PrototypeFinder {
 public:
  /// `alone` has compiled the kernel, and is null for a batch.
  PrototypeFinder(const CompileJob& job, const Compiler* alone) : job_(job), alone_(alone) {}

  /// `observer` has the kernel's headers.
  Expected<std::string> find(const Member& member, const Strings& exports,
                             const Observer& observer);

 private:
  const WordSet& redefined(const Observer& observer);
  Expected<std::string> preprocessed_alone(const Kernel& kernel) const;

  const CompileJob& job_;
  const Compiler* alone_;
  std::map<const Observer*, WordSet> by_observer_;
};

}  // namespace kninja

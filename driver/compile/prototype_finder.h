// Finds a compiled kernel's prototypes. Its text settles them, unless a header or a flag redefines
// one of their words, as "#define float double" does. Only then is its preprocessed text read.
#pragma once

#include "driver/inputs/observer.h"
#include "driver/job/job.h"
#include "rules/batch/member.h"
#include "rules/symbols/c_header.h"

namespace kninja {

/// For the kernels of one object.
class PrototypeFinder {
 public:
  PrototypeFinder(const CompileJob& job, bool is_batch) : job_(job), is_batch_(is_batch) {}

  /// `observer` has the kernel's headers.
  Expected<std::string> find(const Member& member, const Strings& exports,
                             const Observer& observer);

 private:
  const WordSet& redefined(const Observer& observer);

  const CompileJob& job_;
  bool is_batch_;
  std::map<const Observer*, WordSet> by_observer_;
};

}  // namespace kninja

// Finds a compiled kernel's prototypes. Its text settles them, unless a header or a flag redefines
// one of their words, as "#define float double" does. Only then is the preprocessor asked.
#pragma once

#include "driver/inputs/observer.h"
#include "driver/job/job.h"
#include "rules/symbols/c_header.h"

namespace kninja {

/// For the kernels of one object.
class PrototypeFinder {
 public:
  explicit PrototypeFinder(const CompileJob& job) : job_(job) {}

  /// `observer` has the kernel's headers.
  Expected<std::string> find(const Kernel& kernel, const Strings& exports,
                             const Observer& observer);

 private:
  const WordSet& redefined(const Observer& observer);

  const CompileJob& job_;
  std::map<const Observer*, WordSet> by_observer_;
};

}  // namespace kninja

// What a build would do, and why. It compiles nothing and leaves the build directory alone.
#pragma once

#include "driver/plan/planner.h"

namespace kninja {

/// Runs the preprocessor on would-be batches, to say who would be left out of them.
Expected<std::string> explain(Planner& planner);

/// In words, how `now` differs from `before`.
Strings differences(const KeyParts& before, const KeyParts& now);

}  // namespace kninja

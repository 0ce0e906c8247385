// The host compiler's step, with a precompiled head if recent compiles began alike.
#pragma once

#include "driver/steps/step_runner.h"

namespace kninja {

/// Gives what runner.run(host) would. The compile must be one whose object holds no line numbers.
Expected<ProcessResult> run_with_host_prefix(StepRunner& runner, const Step& host);

}  // namespace kninja

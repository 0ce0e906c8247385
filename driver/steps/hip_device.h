// The device step of a HIP compile, which does not optimise the same device code twice.
//
// It runs in two halves, and the second one's object is stored under the digest of the bitcode
// between them. Bitcode knows nothing of the source's lines and pragmas, so whenever the second
// half has something to say, the step is run whole.
#pragma once

#include "driver/steps/step_runner.h"

namespace kninja {

Expected<ProcessResult> compile_hip_device(StepRunner& runner, const Step& device);

}  // namespace kninja

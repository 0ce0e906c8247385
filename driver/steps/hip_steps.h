// Does what one call of hipcc or clang would do for a HIP source, by running clang's steps.
#pragma once

#include "driver/steps/nvcc_steps.h"

namespace kninja {

/// The status, the diagnostics and the outputs are the plain call's. If its steps are not
/// recognised, or one of them fails, that call is run. Its TMPDIR must be the scratch folder.
Expected<ProcessResult> compile_hip_in_steps(const StepCall& call, StepMeans& means);

}  // namespace kninja

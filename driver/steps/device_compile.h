// cicc's step, which does not optimise the same device code twice.
//
// An edit to a header changes cicc's input, though seldom the device code in it. cicc's front end
// tells: it writes the IR that the optimiser would get, in a fraction of the time. So PTX is also
// stored under the digest of that IR. A first compile has no use for this key, and only stores its
// input. The key is then made when the file is next compiled.
#pragma once

#include "driver/steps/step_runner.h"

namespace kninja {

/// The stub that it leaves may have kOneLine for its line numbers.
Expected<ProcessResult> compile_device(StepRunner& runner, const Step& cicc);

/// Gives such a stub its true line numbers.
Error correct_stub(StepRunner& runner, const Step& cicc);

}  // namespace kninja

// Runs the steps of one compile, each as soon as the files that it reads are there.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

#include "driver/base/process.h"
#include "rules/steps/step.h"

namespace kninja {

using StepAction = llvm::function_ref<Expected<ProcessResult>(const Step&)>;

/// Calls `run_step` from several threads. The result is what the steps would give one after
/// another, behind the driver's `warnings`. Nothing if a step ended in a way that the driver has
/// its own words for.
std::optional<ProcessResult> run_side_by_side(const std::vector<Step>& steps,
                                              const std::string& warnings, StepAction run_step);

}  // namespace kninja

// The steps of one HIP compile, read from what clang's -### prints.
//
// For each arch clang compiles the source and links a code object. Then it bundles those, and
// compiles the host code around the bundle. With any other line there is no plan.
#pragma once

#include "rules/steps/step.h"

namespace kninja {

struct HipPlan {
  std::string warnings;     ///< The driver's own.
  std::string front_end;    ///< The program of the device and host steps.
  std::vector<Step> steps;  ///< In clang's order.
};

/// The call must have its temporary files in `folder`. If `unit_id` is not empty, the steps get it
/// for their -cuid.
std::optional<HipPlan> read_hip_plan(std::string_view printed, const std::string& folder,
                                     const std::string& unit_id = "");

/// The first -cuid in commands that clang has printed, or "".
std::string unit_id_in(std::string_view printed);

/// Whether this clang may put the -cuid into code that is not relocatable.
bool may_show_unit_id(std::string_view version);

}  // namespace kninja

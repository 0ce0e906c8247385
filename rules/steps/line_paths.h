// The paths that nvcc's -lineinfo puts in device code, which no -ffile-prefix-map reaches.
#pragma once

#include "rules/steps/step.h"

namespace kninja {

/// Whether the next two functions reach all such paths of these steps.
bool can_map_line_paths(const std::vector<Step>& steps);

/// Both write "." for the innermost of `folders` that holds a path.
std::string map_ptx_files(std::string_view ptx, const Strings& folders);
Step map_bundle_name(Step bundle, const Strings& folders);

}  // namespace kninja

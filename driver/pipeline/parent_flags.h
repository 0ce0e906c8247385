// What a parent build adds to a manifest: --flags, and the settings of CMake's targets.
//
// A target has an empty source for each language, in cmake/LIBRARY/ of the build directory. CMake's
// command for that has all that a kernel would get under add_library().
#pragma once

#include "driver/job/settings.h"

namespace kninja {

/// The name of those sources, less its suffix.
inline constexpr std::string_view kStubName = "kninja-stub";

Error add_parent_flags(const Request& request, ProjectSpec& project);

}  // namespace kninja

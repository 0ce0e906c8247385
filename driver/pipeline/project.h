// The project that a request names: its manifest or sources, with its flags.
#pragma once

#include "driver/job/settings.h"

namespace kninja {

Expected<ProjectSpec> load_project(const Request& request, const Environment& environment);

}  // namespace kninja

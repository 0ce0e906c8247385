// Installs a finished build.
#pragma once

#include "driver/package/contents.h"

namespace kninja {

/// Each file is replaced in one step, and one that is right already keeps its time. Returns
/// warnings.
Expected<Strings> install_contents(const Contents& contents, const std::string& prefix);

}  // namespace kninja

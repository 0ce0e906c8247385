// The bundles of GPU code that clang writes for --offload-compress.
#pragma once

#include "toolchains/support/text.h"

namespace kninja {

/// The contents of each compressed bundle that lies anywhere in `bytes`.
Strings expand_offload_bundles(std::string_view bytes);

}  // namespace kninja

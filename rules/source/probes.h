// Which names __has_include is given where macros have a hand in it.
#pragma once

#include <functional>

#include "rules/source/includes.h"

namespace kninja {

/// Follows macros that only hand their argument on, and macros that stand for a whole name, in any
/// branch. Adds the names to the scans. Returns a file that makes a name in some other way, such as
/// by pasting, or else "". `text_of` is called only if some scan shows the need.
std::string follow_probes(Scans& scans,
                          const std::function<std::string(const std::string&)>& text_of);

}  // namespace kninja

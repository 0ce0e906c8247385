// Asks this CPU for its features, under the names that libraries' descriptions use.
#pragma once

#include <map>
#include <string>

namespace kninja {

/// Every feature that kninja knows for this kind of CPU, and whether programs can use it.
std::map<std::string, bool, std::less<>> this_cpu_features();

}  // namespace kninja

// A quick count of a manifest's values. yaml-cpp takes seconds and gigabytes to come to the limit.
#pragma once

#include <optional>
#include <string_view>

namespace kninja::manifest {

/// Where the text has come to more than `limit` values, if it does. Of valid YAML it may overlook
/// some values, such as empty ones, but it never counts one that is not there.
std::optional<size_t> place_of_excess_value(std::string_view text, size_t limit);

}  // namespace kninja::manifest

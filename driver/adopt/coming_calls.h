// Tells the choice of shared prefixes which calls are about to be made.
//
// This is only a forecast. Whatever goes wrong with it costs time, and changes no result.
#pragma once

#include "driver/adopt/recipe.h"

namespace kninja {

/// Each of `calls` is a compiler and its arguments, for this process's working directory.
Error announce_calls(const std::vector<Strings>& calls, const Environment& environment,
                     unsigned jobs);

/// If a Ninja made this call for an object that it lacks, announces the calls for all the others
/// that it lacks. Only the first call of that Ninja to each compiler does the work.
void announce_outer_build(const Recipe& recipe, const Store& store);

/// If a Ninja made this call: how many calls to this compiler it has yet to start, with this one.
/// Every object that it has not written counts, so that is too many in a build with little to do.
std::optional<size_t> count_coming_calls(const Recipe& recipe);

}  // namespace kninja

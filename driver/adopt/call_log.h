// The logs of outcomes: a short one in the cache, and one for each `kninja wrap`.
#pragma once

#include "driver/adopt/outcome.h"
#include "driver/store/location.h"

namespace kninja {

/// Names the log of the `kninja wrap` that the call runs under.
inline constexpr const char* kWrapLogVariable = "KNINJA_WRAP_LOG";

/// Adds to wrap's log, if the environment names one, and to the cache's, if `store` is not null.
/// Any number of processes may do so at once. It never fails.
void log_outcome(const Outcome& outcome, const Environment& environment,
                 const StoreLocation* store);

/// Oldest first. What is damaged is left out.
std::vector<Outcome> read_outcomes(const std::string& log);
std::vector<Outcome> recent_outcomes(const StoreLocation& store);
void forget_outcomes(const StoreLocation& store);

}  // namespace kninja

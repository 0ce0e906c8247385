// KNINJA_VERIFY=1: shows that a call gave what the plain call gives.
#pragma once

#include "driver/adopt/call_runner.h"

namespace kninja {

/// Call it once `served` and its files are in place. Runs the plain call, whose files then stay.
/// Returns what differs, or "".
Expected<std::string> differs_from_plain(const Recipe& recipe, const ProcessResult& served);

}  // namespace kninja

// KNINJA_VERIFY=1: shows that a call gave what the plain call gives, and read no file that its
// key and record lack.
#pragma once

#include "driver/adopt/call_runner.h"

namespace kninja {

struct CallCheck {
  std::string fault;  ///< What is wrong, to follow "and". Empty if nothing is.
  std::string warning;
};

/// Call it once `served` and its files are in place. Runs the plain call, whose files then stay.
/// `inputs` are those of the result's record, if it has one.
Expected<CallCheck> check_against_plain(const Recipe& recipe, const ProcessResult& served,
                                        const std::optional<Inputs>& inputs);

}  // namespace kninja

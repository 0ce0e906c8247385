// The flags that follow a compiler's name in a variable, as in CC="gcc -flto".
#pragma once

#include "driver/job/job.h"

namespace kninja {

/// `command` is a variable's. Moves its flags to the front of `flags`, where kninja's rules see
/// them, but for those that do their whole work where they are. The options that only hipcc knows
/// go the other way, since kninja asks it for its clang command, and gives `flags` to that.
void settle_presets(Language language, const Environment& environment, const std::string& root,
                    Strings& command, Strings& flags);

/// Without the flags that would have a link write files for kninja's own sources.
Strings command_for_link(const Strings& command);

}  // namespace kninja

// Runs the user's own command as a shell would: with this process's streams, open files, process
// group and signals.
#pragma once

#include "toolchains/support/toolchain.h"

namespace kninja {

struct Ending {
  int status = 0;     ///< 128 and the signal, if one ended it.
  int interrupt = 0;  ///< That signal, if this process was sent it too.
};

/// argv[0] is a path. Signals that ask this process to stop are passed on, and it goes on waiting.
/// They stay blocked afterwards, so that the caller can finish.
Expected<Ending> run_in_foreground(Strings argv, const Environment& environment);

/// Dying of the signal is what tells a shell or make to stop too.
void die_of(int signal);

/// Searches PATH. Returns only on failure, having said why, with the status that a shell gives.
int become_command(char** argv);

}  // namespace kninja

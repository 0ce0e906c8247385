// Ctrl-C and SIGTERM, as something that every wait can watch. Signals belong to the process, so
// this is the project's one piece of global state, and only a program's main() turns it on.
#pragma once

#include <chrono>

#include "toolchains/support/error.h"

namespace kninja {

void catch_interrupts();

/// The signal that was caught, or 0.
int interrupt_signal();
/// Becomes readable on an interrupt. -1 if interrupts are not caught.
int interrupt_fd();

/// An error if there was an interrupt.
Error check_interrupt();
/// Sleeps, unless or until there is an interrupt.
Error pause_for(std::chrono::milliseconds time);

}  // namespace kninja

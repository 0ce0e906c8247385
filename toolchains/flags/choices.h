// Which of a call's arguments choose its tools, and so belong in a probe.
#pragma once

#include "toolchains/flags/command.h"

namespace kninja {

/// The flags that can change which programs run, or which CPU the code is for.
Strings tool_choosing_flags(const Command& command);
Strings tool_choosing_flags(const Strings& flags);

/// How to read flags for gcc or clang before a probe has told which it is: as the one that leaves
/// fewer of them unexplained.
Dialect likely_dialect(const Strings& flags);

/// Whether it stands for this machine's CPU or GPUs.
bool asks_for_native(const Argument& argument);

/// The words of the first argument that could mean something else in another working directory,
/// or "".
std::string needs_own_folder(const Command& command);

/// How a request's command and flags are read.
Dialect dialect_of(const ToolRequest& request);

/// Whether a compiler for CUDA is clang, which takes other flags than nvcc. A launcher may come
/// before it.
bool is_clang_command(const Strings& command);

/// Whether the answer to a request can change while every file that it names stays the same.
bool is_volatile(const ToolRequest& request);

}  // namespace kninja

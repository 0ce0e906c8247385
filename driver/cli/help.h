// What helps at the prompt: examples for --help, and shell completion.
#pragma once

#include <map>

#include "toolchains/support/error.h"
#include "toolchains/support/text.h"

namespace kninja {

/// `command` is as it is typed: "kninja cache export".
std::string examples_of(std::string_view command);

/// For each command, the commands and long options that may follow it.
using Completions = std::map<std::string, Strings>;
Expected<int> completion_command(std::string_view shell, const Completions& completions);

}  // namespace kninja

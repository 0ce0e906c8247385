// What the CMake package asks of the program. None of it is part of the interface.
#pragma once

#include "driver/cli/commands.h"

namespace kninja {

/// Makes the request's libraries targets of the project whose compilation database this is.
Error add_stub_calls(const std::string& database, Request& request);

/// Writes each library's files for kninja_add_library(), and prints the libraries' names.
Expected<int> describe_targets_command(const Request& request);

}  // namespace kninja

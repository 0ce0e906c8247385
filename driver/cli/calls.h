// The commands for builds that kninja did not write: wrap, and explain and build for their calls.
#pragma once

#include "driver/cli/commands.h"

namespace kninja {

/// As a shell has it.
inline constexpr int kNoSuchCommand = 127;

struct WrapArguments {
  Strings command;
  std::string report;
  std::string trace;
  bool maps_paths = false;
  bool shares_instances = false;
};

/// Returns the command's status. If a signal to this process ended the command, dies of it too.
Expected<int> wrap_command(const Invoker& invoker, const WrapArguments& arguments);

/// The request's manifest is the database.
Expected<int> build_database_command(const Invoker& invoker, const Request& request,
                                     const BuildOutput& output);

Expected<int> explain_call_command(const Invoker& invoker, const Strings& argv);
Expected<int> explain_database_command(const Invoker& invoker, const std::string& path);
/// False, with nothing printed, if the cache's log has no compile.
bool explain_recent_calls(const Invoker& invoker);

}  // namespace kninja

// gcc names a system header by its real path if that is shorter, and then looks beside that path
// for what the header includes. Its list of headers so hides the links that it has passed.
#pragma once

#include "driver/inputs/observer.h"
#include "toolchains/flags/command.h"

namespace kninja {

struct GccCompile {
  const std::string& root;  ///< The observer's.
  const Toolchain& toolchain;
  const Command& command;
  const SearchReport& search;
};

/// Adds those links, and to `scans` the paths by which the headers were reached. Refuses the result
/// if nothing shows how one was reached. Does nothing for another compiler.
void observe_resolved_links(Observer& observer, const GccCompile& compile, Scans& scans);

}  // namespace kninja

// The project's own precompiled headers, which a compiler takes in a header's place and never
// lists.
#pragma once

#include "driver/inputs/observer.h"
#include "toolchains/flags/command.h"

namespace kninja {

/// gcc uses a precompiled header only for the first file that is included, which an #if may choose.
/// Nothing if a macro names that file in a way that only the preprocessor could work out.
std::optional<Strings> first_includes(const std::string& text);

/// The headers that the compiler may take precompiled, likewise. `text` is the source's, after the
/// command's directives.
std::optional<Strings> precompilable_names(const Command& command, Family family,
                                           const std::string& text);

/// Where the compiler would look for them. `beside` is the folder of the file that includes them.
Strings pch_paths(const Strings& names, Family family, std::string_view beside,
                  const SearchReport& search);

/// Adds whatever is at each path, and returns those where something is. `root` is the observer's.
Strings observe_own_pch(Observer& observer, const std::string& root, const Strings& paths);

}  // namespace kninja

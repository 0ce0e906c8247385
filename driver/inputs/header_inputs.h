// What a compile depends on through its headers, given the list of those that it read.
#pragma once

#include "driver/inputs/observer.h"
#include "toolchains/flags/command.h"

namespace kninja {

/// The macros and forced includes of a command, as if written in a file in the working directory.
std::string as_directives(const Command& command);

/// The working directory, and the folders that the options and variables put in the include path.
Strings named_search_folders(const Command& command, const Environment& environment);

/// Such as "<built-in>", which clang lists among the headers when it reads its own kept output.
inline bool is_made_up_file(std::string_view name) {
  return name.starts_with('<') && name.ends_with('>');
}

/// Adds the files, and returns their scans.
Scans observe_headers(Observer& observer, const Strings& files, const Toolchain& toolchain);

/// Adds to the scans the names that macros give to __has_include, for observe_search(). `texts` has
/// the text of each scan that is of no file, and `root` is the observer's.
void observe_probes(Observer& observer, const std::string& root,
                    const std::map<std::string, std::string>& texts, Scans& scans);

/// Adds the paths where the headers were looked for first, and those that were only asked about.
/// Paths in `own_folder`, if one is given, are kninja's, and left out. `precompiled` are the
/// files that came from a shared prefix.
void observe_search(Observer& observer, const Scans& scans, SearchReport search,
                    const Strings& precompiled = {}, const std::string& own_folder = "");

/// Whether only the preprocessor can tell if the compile reads the clock or an assembler's file.
bool needs_expansion(const Scans& scans);

/// Adds the files that diagnostics quote, but for the `keyed`. After a #line, gcc quotes a file
/// that it never included.
void observe_quoted_files(Observer& observer, std::string_view diagnostics, const Strings& keyed);

/// Adds the files that .incbin and .include pull in. `root` is the observer's.
void observe_assembler_files(Observer& observer, const std::string& root, const Command& command,
                             const SearchReport& search, std::string_view assembly);

}  // namespace kninja

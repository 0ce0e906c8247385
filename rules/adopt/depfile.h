// The depfile that a call asks for, written from a list of files as its compiler would write it.
//
// A result keeps the list, not the text. So it serves any spelling of the options, in any folder.
#pragma once

#include "rules/source/includes.h"
#include "toolchains/flags/command.h"

namespace kninja {

bool is_depfile_option(const Argument& argument);

struct DepfileRequest {
  std::string path;  ///< Empty if none is asked for.
  Strings targets;   ///< As Make reads them.
  bool with_system = true;
  bool with_phony_rules = false;
};

/// Nothing if the options contradict each other.
std::optional<DepfileRequest> depfile_request(const Command& command, const std::string& source,
                                              const std::string& output);

/// `files` start with the source.
std::string depfile_text(const DepfileRequest& request, const Strings& files,
                         const Toolchain& toolchain);

/// Those of `files` that -MMD lists. Nothing if only the compiler can tell, as when a system header
/// includes one of the project's.
std::optional<Strings> user_files(const Strings& files, const Scans& scans,
                                  const Strings& user_dirs, const Strings& system_dirs);

/// 12 for gcc 12.2. 0 if the toolchain does not say.
int major_version(const Toolchain& toolchain);

/// `path` with another suffix.
std::string with_suffix(std::string_view path, std::string_view suffix);

}  // namespace kninja

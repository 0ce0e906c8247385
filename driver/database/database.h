// Reads a compilation database, such as the compile_commands.json that CMake and Meson write.
#pragma once

#include "toolchains/support/error.h"
#include "toolchains/support/text.h"

namespace kninja {

struct ListedCall {
  std::string directory;  ///< Absolute, and it exists.
  std::string file;       ///< This and `output` are as the database spells them.
  std::string output;     ///< May be empty.
  Strings argv;
};

/// By its usual name, or because it is a .json file that holds an array, as no manifest does.
bool is_database(const std::string& path);

/// An error is the user's, and names the call.
Expected<std::vector<ListedCall>> read_database(const std::string& path);

/// Of a database that CMake wrote, the calls whose text holds `word`. The others are not parsed, so
/// they cost little and may hold anything.
Expected<std::vector<ListedCall>> read_cmake_calls(const std::string& path, std::string_view word);

}  // namespace kninja

// Puts users' text into CMake so that it stays text.
#pragma once

#include "rules/spec/spec.h"

namespace kninja {

/// For the inside of a quoted argument. Lists and generator expressions are the caller's concern.
std::string cmake_escape(std::string_view text);
inline std::string cmake_quote(std::string_view text) {
  return cat("\"", cmake_escape(text), "\"");
}

/// A quoted argument that stays one item of a property, with no generator expression in it.
std::string cmake_item(std::string_view text);

/// Items for a target's compile definitions, and for its options those that the first cannot hold.
struct CmakeMacros {
  Strings definitions;
  Strings options;
};
CmakeMacros cmake_macros(const std::vector<Macro>& macros);

/// Whether CMake, Make, Ninja, pkg-config and a shell all take the text as one word, unchanged.
bool is_plain_word(std::string_view text);
/// Likewise for -Wl and nvcc, which split at commas. nvcc and hipcc also hand it to a shell.
inline bool is_plain_item(std::string_view text) {
  return is_plain_word(text) && !contains(text, ",");
}

/// Link flags, sorted by who reads them. CMake pastes link flags into a shell command, and
/// reorders them; the linker's can go through a response file instead.
struct LinkWords {
  Strings driver;  ///< Each is a plain word.
  Strings linker;  ///< Any text, in order: "-L<dir>", "-l<name>", paths and the linker's options.
};
Expected<LinkWords> split_link_flags(const Strings& flags);

}  // namespace kninja

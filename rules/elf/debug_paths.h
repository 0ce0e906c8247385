// Changes the paths in an object's debug information.
//
// An object is cached with a stand-in for its project's folder, so that it serves every checkout.
// Each link puts its own folder there, so that a debugger finds the sources from anywhere.
#pragma once

#include <map>

#include "rules/elf/object_file.h"

namespace kninja {

/// The same folder as ".". But gcc would write so short a name in place, where it cannot grow.
inline constexpr std::string_view kDebugRoot = "./././.";

using DebugPaths = std::map<std::string, std::string, std::less<>>;

/// Replaces each path that is a key of `paths`. What it says of kDebugRoot also holds for the paths
/// that start with that. Returns whether there were any.
bool replace_debug_paths(ObjectFile& object, const DebugPaths& paths);

}  // namespace kninja

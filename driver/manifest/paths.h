// The paths that a user writes, as a spec holds them. Errors have no place; their second line is a
// hint.
#pragma once

#include "driver/base/files.h"
#include "driver/manifest/reader.h"
#include "rules/spec/roots.h"
#include "toolchains/support/language.h"

namespace kninja::manifest {

/// The absolute path of a folder, without symbolic links.
Expected<std::string> real_folder(const std::string& dir);

/// Tidy, and relative if it lies in `root`, so that a moved checkout gives the same spec.
std::string relative_to_root(std::string_view root, std::string_view path);
/// Likewise for any of `roots`, and safe as an argument: a compiler would read "-x.c" as a flag and
/// "@x.c" as a file of flags.
std::string project_path(const Roots& roots, std::string_view path);

/// Fails unless `path` names a file, suggesting one with a near name. `what` is "source file".
Error check_file(const std::string& root, const std::string& path, std::string_view what);

/// Whether a list's item starts with '!', and so takes files away from the list's globs.
bool is_exclusion(const Reader& reader, const Node& item);
/// The files that the exclusions among `items` match, as project_path() spells them. Sorted.
Expected<Strings> excluded_files(const Reader& reader, const std::vector<const Node*>& items,
                                 const std::string& build_dir);

/// The language that a source's suffix gives.
Expected<Language> source_language(const std::string& path);

}  // namespace kninja::manifest

// Turns what the user wrote into a ProjectSpec. Whatever is wrong with that is a UsageError.
#pragma once

#include <string>
#include <string_view>

#include "driver/manifest/yaml.h"
#include "rules/spec/spec.h"
#include "toolchains/support/toolchain.h"

namespace kninja {

enum class InputFiles : uint8_t { MustExist, MayBeMissing };

/// Reads a manifest and looks at its globs. Globs never match below `build_dir` (absolute).
/// Errors give the file as `path` spells it, the line, a caret and, if one is close, a suggestion.
/// With InputFiles::MayBeMissing the files that it names need not exist yet.
/// Of `environment`, KNINJA_BASE_DIR is read.
Expected<ProjectSpec> load_manifest(const std::string& path, const std::string& build_dir,
                                    InputFiles inputs = InputFiles::MustExist,
                                    const Environment& environment = {},
                                    const ManifestChoices& choices = {});

/// The same for one library, from its name and body. `root` is absolute.
Expected<LibrarySpec> library_from_nodes(const manifest::Pair& library, const std::string& root);

/// One shared library of these source files, named after the first, with its root at `root`.
Expected<ProjectSpec> project_from_sources(const std::string& root, const Strings& sources,
                                           const Environment& environment = {});

/// The text that `kninja init` writes in `dir`. It lists the sources found there; if there are
/// none, it holds one inline kernel, so it always builds as it stands.
std::string starter_manifest(const std::string& dir);

}  // namespace kninja

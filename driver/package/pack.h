// Makes a package of a finished build.
#pragma once

#include "rules/package/index.h"
#include "rules/spec/spec.h"

namespace kninja {

/// The caller holds the build directory's lock. Returns warnings.
Expected<Strings> write_package(const ProjectSpec& project, const std::string& build_dir,
                                const Metadata& metadata, const std::string& path);

/// The libraries of the project that `library` names in its `link`.
Strings named_siblings(const ProjectSpec& project, const LibrarySpec& library);

}  // namespace kninja

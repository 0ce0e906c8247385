// Makes a package of a finished build.
#pragma once

#include "rules/package/index.h"
#include "rules/spec/spec.h"

namespace kninja {

/// The caller holds the build directory's lock. Returns warnings.
Expected<Strings> write_package(const ProjectSpec& project, const std::string& build_dir,
                                const Metadata& metadata, const std::string& path);

}  // namespace kninja

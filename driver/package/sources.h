// Exports a project as a tree that CMake builds without kninja.
#pragma once

#include "driver/plan/planner.h"

namespace kninja {

/// An error unless `dir` is missing, empty, or an earlier export, whose files will be replaced.
Error check_export_folder(const std::string& dir);

/// `planner` was made after a successful build, whose records say which headers are needed.
Error export_sources(const ProjectSpec& project, Planner& planner, const std::string& dir);

}  // namespace kninja

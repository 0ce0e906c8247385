// What kninja_add_library() must know of a library when the project is configured, as CMake code.
#pragma once

#include <functional>

#include "rules/spec/spec.h"

namespace kninja {

using PathTest = std::function<bool(const std::string&)>;

/// Sets the variables lib_kind, lib_header and so on, which kninjaLibrary.cmake reads.
std::string target_facts(const ProjectSpec& project, const LibrarySpec& library,
                         const PathTest& exists);

/// Calls _kninja_show_source(LANGUAGE FILE FLAG...) for each source file that exists.
std::string target_sources(const ProjectSpec& project, const LibrarySpec& library,
                           const PathTest& exists);

/// The properties that give a target this soname, with their values.
Strings version_properties(const std::string& library, const std::string& version,
                           const std::string& soname);

/// The libraries of the project that `library` names in its `link`.
std::vector<const LibrarySpec*> named_siblings(const ProjectSpec& project,
                                               const LibrarySpec& library);

}  // namespace kninja

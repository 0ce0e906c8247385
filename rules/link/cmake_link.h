// The link of a library that is a target of a CMake project.
//
// kninja puts the objects into an archive, and CMake links that. CMake's command names two response
// files, since their words are known only once the kernels are.
#pragma once

#include "rules/link/link.h"

namespace kninja {

/// Comes first among the link's inputs. `archive` is absolute.
Strings cmake_objects(const std::string& archive);

/// Comes last, after "-Wl,--push-state". The setup's flags have absolute paths.
Strings cmake_link_flags(const LinkSetup& setup);

/// A link that exports what CMake's will of the same objects, and needs no library.
LinkSetup trial_link(const LinkSetup& setup);

/// An empty source for C or C++. `state` stands for all that the link is made of.
std::string stamp_source(std::string_view state);

}  // namespace kninja

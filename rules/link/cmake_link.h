// The link of a library that is a target of a CMake project.
//
// kninja keeps the objects in an archive, and CMake links its members. CMake's command names two
// response files, since their words are known only once the kernels are.
#pragma once

#include "rules/link/link.h"

namespace kninja {

/// Comes last, after "-Wl,--push-state". The setup's flags have absolute paths.
Strings cmake_link_flags(const LinkSetup& setup);

/// A link that exports what CMake's will of the same objects, and needs no library.
LinkSetup trial_link(const LinkSetup& setup);

/// An empty source for C or C++. `state` stands for all that the link is made of.
std::string stamp_source(std::string_view state);

}  // namespace kninja

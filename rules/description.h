// What a library says about itself, as JSON in an ELF note, for `kninja inspect` and packages.
#pragma once

#include "rules/compile.h"
#include "rules/constants/constants.h"

namespace kninja {

inline constexpr int kDescriptionVersion = 1;

/// What a machine needs to run a library's code.
struct Requirements {
  Strings cpu_features;
  Strings cuda_archs;  ///< "sm_80" for machine code, "compute_90" for PTX.
  Strings hip_archs;

  void add(const Requirements& more);

  KNINJA_FIELDS(cpu_features, cuda_archs, hip_archs)
};

Requirements requirements_of(const CompileSetup& setup);

/// `link` is what the user of a static library or an object must link it with.
std::string description_json(const std::string& library, LibraryKind kind,
                             const Requirements& requirements, const Strings& link,
                             const Strings& exports, const Constants& constants);

/// The section .note.kninja: owner "kninja", type 1, and the JSON at `path`, of `size` bytes.
std::string description_assembly(const std::string& path, size_t size);

}  // namespace kninja

// What a library says about itself, as JSON in an ELF note, for `kninja inspect` and packages.
#pragma once

#include "rules/compile/compile.h"
#include "rules/constants/constants.h"
#include "rules/link/gpu_usage.h"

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

struct Description {
  std::string library;
  LibraryKind kind = LibraryKind::Shared;
  Requirements requirements;
  Strings link;  ///< What the user of a static library or an object must link it with.
  Strings exports;
  Strings isas;  ///< Those that it chooses among on load.
  std::vector<std::pair<std::string, GpuUsage>> gpu_kernels;  ///< Each after its kernel's name.
  std::string version;                                        ///< These three are as in LinkSetup.
  std::string soname;
  std::string header;
};

/// What a device link reports replaces what was known of a function before its calls were bound.
void add_linked_usages(const GpuUsages& usages, Description& description);

std::string description_json(const Description& description, const Constants& constants);

/// In a device-only library's folder, in place of the note.
inline constexpr std::string_view kDescriptionFile = "kninja.json";

/// The section .note.kninja: owner "kninja", type 1, and the JSON at `path`, of `size` bytes.
std::string description_assembly(const std::string& path, size_t size);

}  // namespace kninja

// What a build is asked for, besides its project: flags, with the environment filling the gaps.
#pragma once

#include "driver/job/job.h"

namespace kninja {

/// How CMake compiles one of a target's empty sources, and so how it would compile a kernel.
struct StubCall {
  std::string file;
  std::string directory;
  Strings argv;
};

/// As given on the command line. Plain `ninja` gets them again from the build directory.
struct Request {
  std::string manifest;  ///< Empty if there are `sources`.
  Strings sources;
  std::string directory;  ///< Absolute: where `manifest` and `sources` are relative to.
  std::string build_dir;  ///< Absolute.
  uint32_t jobs = 0;      ///< 0 for the default.
  bool reproducible = false;
  uint64_t time_limit_ms = 0;
  std::map<Language, Strings> flags;  ///< They come before the manifest's.

  /// Each library stands alone: one that fails stops no other, and their kernels may share a batch.
  bool independent = false;

  /// If `shards` is not 0: compiles only this share of the kernels, counted from 0, and links
  /// nothing.
  uint32_t shard = 0;
  uint32_t shards = 0;

  ManifestChoices choices;
  bool keeps_going = false;
  std::vector<StubCall> stubs;  ///< If the libraries are targets of a CMake project.

  KNINJA_FIELDS(manifest, sources, directory, build_dir, jobs, reproducible, time_limit_ms, flags)
};

/// From KNINJA_CLUSTER and KNINJA_PYTHON.
Expected<ClusterSettings> cluster_settings(const Environment& environment);

/// Checks the environment's settings and finds the store.
Expected<JobContext> make_context(const Request& request, const std::string& root,
                                  const Environment& environment);

/// Those of `environment` that every tool gets, and that enter no key: they find programs, whose
/// content is in the key.
Environment base_tool_environment(const Environment& environment);

/// Those that shape what a compiler or linker makes. They are passed on, and enter its key.
Environment keyed_environment(Role role, Language language, const Environment& environment);

}  // namespace kninja

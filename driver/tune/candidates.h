// Builds some of a set's variants and its harness into one library.
#pragma once

#include "driver/pipeline/pipeline.h"
#include "driver/tune/tuner.h"

namespace kninja {

struct Candidates {
  Pipeline pipeline;    ///< Keeps the build directory locked.
  std::string library;  ///< Empty if a variant did not compile, or the link failed.
  std::string link_error;
  std::map<size_t, Failure> failures;  ///< By variant.
  /// By variant: what it and the harness read, apart from the toolchain's own headers. One that
  /// was not cached has none.
  std::map<size_t, HeaderDigests> headers;
  size_t compiled = 0;
};

/// A failure of anything but those variants and the link is an error.
Expected<Candidates> build_candidates(const TuneRequest& request, const ProjectSpec& project,
                                      const LibrarySpec& library, const VariantSet& set,
                                      const std::vector<size_t>& variants);

}  // namespace kninja

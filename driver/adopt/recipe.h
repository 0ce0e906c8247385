// A call's key, and what the store keeps under it.
#pragma once

#include "driver/adopt/place.h"
#include "driver/probe/toolchain_finder.h"
#include "driver/store/lookup.h"

namespace kninja {

/// Among the inputs of a result that has diagnostics.
inline constexpr const char* kDiagnosticsStyle = "the colours or the language of diagnostics";

/// The output blob of a call's record. Paths in its text have their roots hidden.
struct CallResult {
  Strings files;  ///< The bytes of each of Call::outputs.
  std::string out;
  std::string err;
  /// What -MD and -MMD list, each empty if it is not known.
  Strings all_headers;
  Strings user_headers;
  /// Set if __FILE__ may be part of the result: kMacroPaths as it was. Only the preprocessor can
  /// tell, and it is asked when a call from another folder wants the result.
  std::string unchecked_paths;
  bool holds_paths = false;  ///< See Outcome.

  Strings& headers(const DepfileRequest& request) {
    return request.with_system ? all_headers : user_headers;
  }

  KNINJA_FIELDS(files, out, err, all_headers, user_headers, unchecked_paths, holds_paths)
};

/// A call with its toolchain found and its key made.
struct Recipe {
  Call call;
  Place place;
  Tool tool;
  JobContext context;
  Environment environment;  ///< For the compiler.
  int64_t began = 0;
  bool adds_colors = false;

  KeyParts parts;
  KeyPart flags;    ///< One of those.
  RecipeKey tools;  ///< Of the toolchain and the variables that it reads.
  RecipeKey key;
  RecipeKey history_name;
  Digest source;
  Strings rooted_includes;  ///< The source's, which the key has without their roots.
  DeclaredFiles declared;
  Environment variables;  ///< All that a record's inputs may name.

  Lookup lookup(const Store& store, DigestCache& digests) const;
  Strings keyed_files() const;
};

/// The store, the limits and the switches that the environment gives a call.
Expected<JobContext> call_context(const Environment& environment);

/// The call's `reason` is set if the compiler turns out not to be one that kninja knows.
Expected<Recipe> make_recipe(Call call, JobContext context, const Environment& environment,
                             bool terminal, const Store& store, DigestCache& digests);

}  // namespace kninja

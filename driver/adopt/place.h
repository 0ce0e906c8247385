// Where a call's tree lies, and in which ways that can be part of its result.
//
// A key has no root in it. A result that does depend on the roots has one of the variables below
// among its inputs, so it hits only where that has the same value.
#pragma once

#include <set>

#include "driver/adopt/call.h"
#include "rules/adopt/call_roots.h"

namespace kninja {

inline constexpr const char* kMacroPaths = "the folder that __FILE__ names";
inline constexpr const char* kDebugPaths = "the folder that debug information names";
inline constexpr const char* kExactPaths = "the folder that the result names";
/// clang makes some GPU symbols' names from the source's path and all of the arguments.
inline constexpr const char* kExactCall = "the hash of the call in its symbols";
/// Set if paths are mapped in device code too. No plain call does that, so a verification does not.
inline constexpr const char* kMappedLines = "the mapping of paths in device code";

class Place {
 public:
  Place(const Call& call, const Environment& environment);

  const CallRoots& roots() const { return roots_; }
  /// The values of the variables above.
  const Environment& variables() const { return variables_; }
  /// Whether a variable's value has a root in it that no prefix map takes out.
  bool is_bound_by(const std::string& name) const { return bound_.contains(name); }
  /// The roots that __FILE__ would show.
  const Strings& shown_roots() const { return shown_roots_; }

  /// Whether the user asked for paths to be mapped, and the flags that then do so.
  bool maps() const { return maps_; }
  const Strings& map_flags() const { return map_flags_; }

 private:
  /// Returns those of `folders` that stay as they are.
  Strings define(const char* name, const Command& command, Meaning kind, const Strings& folders);

  std::string working_;
  CallRoots roots_;
  bool maps_;
  Strings map_flags_;
  Strings shown_roots_;
  Environment variables_;
  std::set<std::string> bound_;
};

}  // namespace kninja

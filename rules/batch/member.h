// A kernel on its way into a batch, and what has been learned about it.
#pragma once

#include <map>

#include "rules/batch/outline.h"

namespace kninja {

/// How a name can be changed without changing what the member does.
enum class Renaming : uint8_t {
  ByMacro,  ///< "#define name new" around the body.
  InPlace,  ///< Its one occurrence is replaced; qualified uses of that word mean something else.
  Never,
};

struct Member {
  const Kernel* kernel = nullptr;
  Outline outline;

  /// Why it compiles alone after all, or "".
  std::string obstacle;
  /// Every identifier in its preprocessed body.
  OwnedNames mentioned;
  /// Those that it declares outside functions and classes.
  OwnedNames declared;
  /// Names that would meet other members' names: in C all that it declares, in C++ what it defines
  /// with C linkage.
  std::map<std::string, Renaming, std::less<>> owned;
  /// C-linkage names that it declares but does not define, with the declarations.
  std::map<std::string, std::string, std::less<>> imported;
  /// Owned names that the shared headers declare too.
  OwnedNames prototyped;
  /// Global functions to declare again in its namespace, so that they are found from there, and
  /// through its types, as they are alone.
  OwnedNames brought_in;
  /// The owned names that this batch changes.
  OwnedNames renamed;
};

using Members = std::vector<Member*>;

/// The namespace of the member at `index`, and the prefix of its renamed names: "kninja_m3_".
std::string member_marker(size_t index);

/// The index in the first marker in `text`.
std::optional<size_t> find_marker(std::string_view text);

/// `text` as it would read without a batch: no marker namespaces, no prefixes.
std::string without_markers(std::string_view text);

/// Settles which names each member must change. One that cannot gets an obstacle.
void resolve_names(const Members& members, Language language);

}  // namespace kninja

// The forms that a member's own text may have.
//
// Each of them either declares a name, which rules/batch/own_names.h then judges, or has no effect
// beyond its own end. A member with anything else compiles alone.
#pragma once

#include "rules/batch/headers.h"

namespace kninja {

/// A member's preprocessed text: tokens of a unit.
struct Body {
  const Preprocessed& unit;
  size_t begin = 0;
  size_t end = 0;
};

struct Forms {
  Reason obstacle;  ///< If set, the rest means nothing.
  /// Those at namespace scope, then the prototypes and extern variables inside functions.
  std::vector<Declaration> declarations;
  /// The text up to its last using-declaration or using-directive. These stay in force for the
  /// members that follow, so all members of a batch must begin with the same.
  std::string opening;
  /// The namespaces of its own that it names in a using-directive.
  NameSet opened;
  /// Its pragmas and inline assembly, where a name cannot be changed.
  std::string verbatim;
};

Forms read_forms(const Body& body, const HeaderFacts& headers, Language language);

/// The first attribute among these tokens that is not known to be local to what it is put on.
std::string_view unknown_attribute(const Tokens& tokens, size_t begin, size_t end);

/// Whether this word gives the name of the function that a call stands in.
bool shows_callers_name(std::string_view word);

}  // namespace kninja

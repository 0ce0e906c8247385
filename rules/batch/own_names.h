// Judges the names that a member declares: whether it may have them, and whether they can be
// changed.
#pragma once

#include "rules/batch/forms.h"
#include "rules/batch/member.h"

namespace kninja {

/// Adds what one pass shows to `member.found`. Returns why the member compiles alone, if it does.
/// `builtins` are those of its names that the compiler knows without a declaration.
Reason read_own_names(const Body& body, const Forms& forms, const HeaderFacts& headers,
                      const NameSet& builtins, Language language, Member& member);

}  // namespace kninja

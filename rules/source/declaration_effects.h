// What a declaration does besides declaring the names that were found in it.
#pragma once

#include "rules/source/declarations.h"

namespace kninja {

/// The tags and enumerators that a declaration defines outside a function's body. In C they belong
/// to the file, even where they stand inside a struct or an expression.
NameSet nested_c_names(const Tokens& tokens, const Declaration& declaration);

/// Whether, in C++, it could define a variable that is set up or torn down by code. One of a
/// built-in type that is given only literals cannot be.
bool may_run_code(const Tokens& tokens, const Declaration& declaration);

}  // namespace kninja

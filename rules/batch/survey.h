// Reads a preprocessed survey and decides, member by member, whether a batch is safe.
#pragma once

#include "rules/batch/headers.h"
#include "rules/batch/member.h"

namespace kninja {

/// The poisoned macros that the headers expanded, from a survey's output, even a partial one.
OwnedNames poison_in_headers(std::string_view output);

/// Adds what one pass shows to each member. Returns false if the members cannot be told apart in
/// the output.
bool read_survey(std::string_view output, const CompileSetup& setup, const HeaderMacros& macros,
                 const Members& members);

}  // namespace kninja

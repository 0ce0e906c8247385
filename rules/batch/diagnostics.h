// Gives each member of a batch its own share of what the compiler said.
#pragma once

#include "rules/batch/member.h"

namespace kninja {

/// Each warning or error, with its context and notes.
Strings split_diagnostics(std::string_view output);

/// For each member, the messages about it and those about the shared headers.
std::vector<Strings> diagnostics_by_member(std::string_view output, const Members& members);

/// For each member, whether an error is about it.
std::vector<bool> members_with_errors(std::string_view output, const Members& members);

}  // namespace kninja

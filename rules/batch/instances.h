// A member's explicit instantiations of its headers' function templates.
//
// An instance's symbol does not show which member asked for it. So the batch has a pointer to each
// instance, named after the member, and the object tells what that pointer refers to.
#pragma once

#include "rules/batch/forms.h"
#include "rules/batch/member.h"

namespace kninja {

/// Whether it has the form "template R name<A>(P);".
bool is_plain_instantiation(const Tokens& tokens, const Declaration& declaration);

/// Code that defines a pointer to each instance that the body asks for. Empty if there is none.
std::string instance_pointers(const Body& body, const Forms& forms);

/// That code as it follows the body of the member that has `marker`.
std::string pointers_text(const Member& member, const std::string& marker);

/// If the symbol is such a pointer, the index of its member.
std::optional<size_t> pointer_owner(std::string_view symbol);

}  // namespace kninja

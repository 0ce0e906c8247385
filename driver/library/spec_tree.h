// From what a program submits to the same spec that a manifest would give, by the same rules.
#pragma once

#include "driver/include/kninja/kninja.h"
#include "rules/spec/spec.h"

namespace kninja::jit {

/// `root` is absolute. Equal specs get equal names.
Expected<LibrarySpec> library_of(const Spec& spec, const std::string& root);

}  // namespace kninja::jit

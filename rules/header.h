// The C header that callers of a library include.
#pragma once

#include "rules/compile.h"

namespace kninja {

/// Prototypes for those `exports` whose signature the kernel's text settles in plain C. A pointer
/// to any other type becomes void*. The rest get a comment, since a wrong prototype is worse than
/// none.
std::string prototypes(const Kernel& kernel, const Strings& exports);

/// For an object whose symbols cannot be read: the C functions that the text surely defines.
/// Sorted.
Strings likely_exports(const Kernel& kernel, Language language);

std::string library_header(const std::string& library, const std::string& declarations);

}  // namespace kninja

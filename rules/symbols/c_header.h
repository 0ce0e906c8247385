// The C header that callers of a library include.
#pragma once

#include "rules/compile/compile.h"

namespace kninja {

/// Prototypes for those `exports` whose signature the kernel's text settles in plain C. A pointer
/// to any other type becomes void*. The rest get a comment, since a wrong prototype is worse than
/// none.
std::string prototypes(const Kernel& kernel, const Strings& exports);

/// A function as its prototype has it.
struct Signature {
  struct Parameter {
    std::string type;
    std::string name;  ///< May be empty.

    bool is_integer() const;
    bool operator==(const Parameter&) const = default;
  };

  std::string result;
  std::vector<Parameter> parameters;

  bool operator==(const Signature&) const = default;
};

/// Nothing if the kernel's text does not settle it in plain C.
std::optional<Signature> entry_signature(const Kernel& kernel);

/// For an object whose symbols cannot be read: the C functions that the text surely defines.
/// Sorted.
Strings likely_exports(const Kernel& kernel, Language language);

std::string library_header(const std::string& library, const std::string& declarations);

}  // namespace kninja

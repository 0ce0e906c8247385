// Reads from a kernel's text the prototypes that its callers need.
#pragma once

#include <set>

#include "rules/compile/compile.h"

namespace kninja {

using WordSet = std::set<std::string, std::less<>>;

/// Prototypes for those `exports` whose signature the kernel's text settles in plain C. A pointer
/// to any other type becomes void*. The rest get a comment, since a wrong prototype is worse than
/// none. They are right unless a header or a flag changes the meaning of one of the `used` words.
std::string prototypes(const Kernel& kernel, const Strings& exports, WordSet* used = nullptr);

/// The macros that a header may define, and the plain types that it may declare.
WordSet redefined_words(std::string_view header);
/// As prototypes(), from Preprocessed::own_text() of the kernel and its headers.
std::string expanded_prototypes(Kernel kernel, const Strings& exports, std::string text);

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

}  // namespace kninja

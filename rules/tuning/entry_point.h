// The generated function that picks a variant by shape.
#pragma once

#include "rules/symbols/c_header.h"

namespace kninja {

/// Variants are numbered within their set.
struct Selection {
  struct Winner {
    Shape shape;
    size_t variant = 0;
    bool serves_others = false;  ///< Other shapes may get it too, if its guard holds.
  };

  std::vector<Winner> winners;
  std::vector<size_t> guarded;  ///< Tried in order, for a shape that no winner serves.
};

/// `text` is the variant's source. Errors have no place, and their second line is a hint.
Expected<Signature> dispatch_signature(const VariantSet& set, const KernelSpec& variant,
                                       const std::string& text);

/// The integer parameters of the entry, which is what a shape can be made of.
Strings integer_parameters(const Signature& signature);

/// Defines the set's name with the entry's signature, and `<name>_variant` with its integer
/// parameters. `used` gets the variants that it calls.
Expected<KernelSpec> entry_point(const LibrarySpec& library, const VariantSet& set,
                                 const Selection& selection, const std::string& text,
                                 std::vector<bool>& used);

}  // namespace kninja

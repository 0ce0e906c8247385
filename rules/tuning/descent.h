// Coordinate descent over a set's variants.
#pragma once

#include "rules/tuning/timings.h"

namespace kninja {

/// What is known of each variant of a set, for one shape.
using Standings = std::vector<std::optional<Measurement>>;

/// The fastest that is right.
std::optional<size_t> winner_of(const Standings& standings);

class Descent {
 public:
  Descent(const VariantSet& set, const KernelSpec* variants);

  /// The variants to measure next: the untried neighbours of the best so far. None at the end.
  /// A neighbour is the nearest `eligible` variant that differs in one macro, either way.
  std::vector<size_t> next(const Standings& standings, const std::vector<bool>& eligible) const;

 private:
  using Place = std::vector<size_t>;  ///< For each macro, which of its values.

  void add_neighbours(size_t variant, const std::vector<bool>& eligible,
                      std::vector<size_t>& found) const;

  const VariantSet& set_;
  std::vector<Place> places_;
  std::map<Place, size_t> variant_at_;
};

}  // namespace kninja

// Coordinate descent over a set's variants.
#pragma once

#include "rules/tuning/timings.h"

namespace kninja {

/// What is known of each variant of a set, for one shape.
using Standings = std::vector<std::optional<Measurement>>;

/// The fastest that is right.
std::optional<size_t> winner_of(const Standings& standings);

/// The variants to measure next: the untried neighbours of the best so far. None at the end.
/// A neighbour is the nearest `eligible` variant that differs in one macro, either way.
std::vector<size_t> next_in_descent(const VariantSet& set, const KernelSpec* variants,
                                    const Standings& standings, const std::vector<bool>& eligible);

}  // namespace kninja

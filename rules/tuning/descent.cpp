#include "rules/tuning/descent.h"

namespace kninja {

std::optional<size_t> winner_of(const Standings& standings) {
  std::optional<size_t> winner;
  for (size_t i = 0; i < standings.size(); ++i) {
    if (standings[i] && standings[i]->verdict == Verdict::Ok &&
        (!winner || is_better(*standings[i], *standings[*winner])))
      winner = i;
  }
  return winner;
}

Descent::Descent(const VariantSet& set, const KernelSpec* variants) : set_(set) {
  std::vector<std::map<std::string, size_t>> positions(set.values.size());
  for (size_t axis = 0; axis < positions.size(); ++axis) {
    for (const std::string& value : set.values[axis])
      positions[axis].emplace(value, positions[axis].size());
  }
  for (size_t i = 0; i < set.count; ++i) {
    Place& place = places_.emplace_back();
    for (const Macro& macro : variants[i].variant)
      place.push_back(positions[place.size()][macro.value]);
    variant_at_[place] = i;
  }
}

void Descent::add_neighbours(size_t variant, const std::vector<bool>& eligible,
                             std::vector<size_t>& found) const {
  for (size_t axis = 0; axis < set_.values.size(); ++axis) {
    for (const size_t step : {size_t{1}, SIZE_MAX}) {
      Place place = places_[variant];
      while ((place[axis] += step) < set_.values[axis].size()) {
        const auto other = variant_at_.find(place);
        if (other == variant_at_.end() || !eligible[other->second]) continue;
        found.push_back(other->second);
        break;
      }
    }
  }
}

std::vector<size_t> Descent::next(const Standings& standings,
                                  const std::vector<bool>& eligible) const {
  std::vector<size_t> found;
  if (const std::optional<size_t> best = winner_of(standings)) {
    // A neighbour that failed says nothing of the slope, so the search looks past it.
    std::vector<bool> usable = eligible;
    for (size_t i = 0; i < usable.size(); ++i)
      usable[i] = usable[i] && (!standings[i] || standings[i]->verdict == Verdict::Ok);
    add_neighbours(*best, usable, found);
  } else {
    // Start nearest to the middle of every list.
    std::optional<std::pair<int64_t, size_t>> start;
    for (size_t i = 0; i < places_.size(); ++i) {
      int64_t distance = 0;
      for (size_t axis = 0; axis < places_[i].size(); ++axis)
        distance += std::abs(2 * static_cast<int64_t>(places_[i][axis]) + 1 -
                             std::ssize(set_.values[axis]));
      if (eligible[i] && !standings[i] && (!start || distance < start->first))
        start = {distance, i};
    }
    if (!start) return {};
    found = {start->second};
    add_neighbours(start->second, eligible, found);
  }
  std::erase_if(found, [&](size_t variant) { return standings[variant].has_value(); });
  sort_unique(found);
  return found;
}

}  // namespace kninja

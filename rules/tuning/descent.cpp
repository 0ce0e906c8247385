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

std::vector<size_t> next_in_descent(const VariantSet& set, const KernelSpec* variants,
                                    const Standings& standings, const std::vector<bool>& eligible) {
  std::vector<std::map<std::string, size_t>> positions(set.values.size());
  for (size_t axis = 0; axis < positions.size(); ++axis) {
    for (const std::string& value : set.values[axis])
      positions[axis].emplace(value, positions[axis].size());
  }
  using Place = std::vector<size_t>;  // For each macro, which of its values.
  std::vector<Place> places;
  std::map<Place, size_t> variant_at;
  for (size_t i = 0; i < set.count; ++i) {
    Place& place = places.emplace_back();
    for (const Macro& macro : variants[i].variant)
      place.push_back(positions[place.size()][macro.value]);
    variant_at[place] = i;
  }

  std::vector<size_t> found;
  const auto add_neighbours = [&](size_t variant, const std::vector<bool>& allowed) {
    for (size_t axis = 0; axis < set.values.size(); ++axis) {
      for (const size_t step : {size_t{1}, SIZE_MAX}) {
        Place place = places[variant];
        while ((place[axis] += step) < set.values[axis].size()) {
          const auto other = variant_at.find(place);
          if (other == variant_at.end() || !allowed[other->second]) continue;
          found.push_back(other->second);
          break;
        }
      }
    }
  };
  if (const std::optional<size_t> best = winner_of(standings)) {
    // A neighbour that failed says nothing of the slope, so the search looks past it.
    std::vector<bool> usable = eligible;
    for (size_t i = 0; i < usable.size(); ++i)
      usable[i] = usable[i] && (!standings[i] || standings[i]->verdict == Verdict::Ok);
    add_neighbours(*best, usable);
  } else {
    // Start nearest to the middle of every list.
    std::optional<std::pair<int64_t, size_t>> start;
    for (size_t i = 0; i < places.size(); ++i) {
      int64_t distance = 0;
      for (size_t axis = 0; axis < places[i].size(); ++axis)
        distance +=
            std::abs(2 * static_cast<int64_t>(places[i][axis]) + 1 - std::ssize(set.values[axis]));
      if (eligible[i] && !standings[i] && (!start || distance < start->first))
        start = {distance, i};
    }
    if (!start) return {};
    found = {start->second};
    add_neighbours(start->second, eligible);
  }
  std::erase_if(found, [&](size_t variant) { return standings[variant].has_value(); });
  sort_unique(found);
  return found;
}

}  // namespace kninja

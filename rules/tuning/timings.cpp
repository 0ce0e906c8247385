#include "rules/tuning/timings.h"

#include <set>

namespace kninja {

void TimingTable::merge(const TimingTable& other) {
  constexpr size_t kListsPerCandidate = 4;
  std::vector<Measurement> all = std::exchange(measurements, {});
  append(all, other.measurements);
  valid_from = std::max(valid_from, other.valid_from);
  std::erase_if(all, [&](const Measurement& m) { return m.time < valid_from; });
  std::ranges::sort(all, [](const Measurement& a, const Measurement& b) {
    return std::tuple(std::tie(a.candidate, b.time), a.fields()) <
           std::tuple(std::tie(b.candidate, a.time), b.fields());
  });
  auto lists = std::exchange(headers, {});
  lists.insert(other.headers.begin(), other.headers.end());
  std::set<std::string> seen;
  for (Measurement& measurement : all) {
    if (!measurements.empty() && measurements.back().candidate != measurement.candidate)
      seen.clear();
    if (seen.size() == kListsPerCandidate || !seen.insert(measurement.headers).second) continue;
    if (!measurement.headers.empty()) headers.insert(lists.extract(measurement.headers));
    measurements.push_back(std::move(measurement));
  }
}

bool TimingTable::is_sound() const {
  return std::ranges::all_of(measurements, [&](const Measurement& m) {
    return m.verdict <= Verdict::Unbuilt && m.seconds >= 0 && m.seconds < 1e9 && m.spread >= 0 &&
           m.spread < 1e9 && (m.headers.empty() || headers.contains(m.headers));
  });
}

bool is_better(const Measurement& a, const Measurement& b) {
  return std::tuple(a.verdict, a.seconds == 0, a.seconds) <
         std::tuple(b.verdict, b.seconds == 0, b.seconds);
}

}  // namespace kninja

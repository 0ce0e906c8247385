#include "driver/remote/timings.h"

namespace kninja {
namespace {

std::vector<TimingTable> remote_tables(Remote& remote, const std::vector<Problem>& problems) {
  std::vector<Digest> names;
  names.reserve(problems.size());
  for (const Problem& problem : problems) names.push_back(problem_name(problem));
  std::vector<TimingTable> tables;
  for (std::optional<TimingTable>& table : remote.get<TimingTable>(kTimingsFolder, names)) {
    const Problem& problem = problems[tables.size()];
    tables.push_back(table && table->is_sound() && table->problem == problem
                         ? std::move(*table)
                         : TimingTable{problem});
  }
  return tables;
}

}  // namespace

void pull_tables(Remote& remote, const Store& store, const std::vector<Problem>& problems) {
  for (const TimingTable& table : remote_tables(remote, problems)) {
    if (table != TimingTable{table.problem}) best_effort(merge_table(store, table));
  }
}

void push_tables(Remote& remote, const Store& store, const std::vector<Problem>& problems) {
  // Another writer may replace a table with one that lacks this one's results, so look again.
  constexpr int kRounds = 4;
  for (int round = 0; round < kRounds && remote.writes(); ++round) {
    Uploads changed;
    for (const TimingTable& theirs : remote_tables(remote, problems)) {
      const Digest name = problem_name(theirs.problem);
      TimingTable merged = theirs;
      merged.merge(read_table(store, name).value_or(TimingTable()));
      if (merged != theirs) changed.emplace_back(name, encode(merged));
    }
    if (changed.empty()) return;
    remote.put(kTimingsFolder, changed);
  }
}

}  // namespace kninja

#include "driver/remote/timings.h"

namespace kninja {
namespace {

std::vector<Sheet> remote_sheets(Remote& remote, const std::vector<Problem>& problems) {
  std::vector<Digest> names;
  names.reserve(problems.size());
  for (const Problem& problem : problems) names.push_back(problem_name(problem));
  std::vector<Sheet> sheets;
  for (std::optional<Sheet>& sheet : remote.get<Sheet>(kTimingsFolder, names)) {
    const Problem& problem = problems[sheets.size()];
    sheets.push_back(sheet && sheet->is_sound() && sheet->problem == problem ? std::move(*sheet)
                                                                             : Sheet{problem});
  }
  return sheets;
}

}  // namespace

void pull_sheets(Remote& remote, const Store& store, const std::vector<Problem>& problems) {
  for (const Sheet& sheet : remote_sheets(remote, problems)) {
    if (sheet != Sheet{sheet.problem}) best_effort(merge_sheet(store, sheet));
  }
}

void push_sheets(Remote& remote, const Store& store, const std::vector<Problem>& problems) {
  // Another writer may replace a sheet with one that lacks this one's results, so look again.
  constexpr int kRounds = 4;
  for (int round = 0; round < kRounds && remote.writes(); ++round) {
    Uploads changed;
    for (const Sheet& theirs : remote_sheets(remote, problems)) {
      const Digest name = problem_name(theirs.problem);
      Sheet merged = theirs;
      merged.merge(read_sheet(store, name).value_or(Sheet()));
      if (merged != theirs) changed.emplace_back(name, encode(merged));
    }
    if (changed.empty()) return;
    remote.put(kTimingsFolder, changed);
  }
}

}  // namespace kninja

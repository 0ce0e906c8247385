#include "driver/plan/choices.h"

#include "driver/job/fetch.h"
#include "driver/plan/tuned_set.h"
#include "driver/remote/timings.h"
#include "rules/tuning/entry_point.h"
#include "rules/tuning/guard.h"

namespace kninja {
namespace {

std::vector<Standings> known_standings(const TunedSet& tuned, Search search, const Store& store,
                                       Lookup& lookup, Remote* remote) {
  std::map<std::string, HeaderDigests> headers;
  std::vector<Standings> all;
  std::vector<Problem> unknown;
  for (const Problem& problem : tuned.problems) {
    all.push_back(tuned.standings(all.size(), store, lookup, headers));
    if (!tuned.unmeasured(all.size() - 1, all.back(), search).empty()) unknown.push_back(problem);
  }
  if (remote == nullptr || unknown.empty()) return all;
  pull_tables(*remote, store, unknown);
  return known_standings(tuned, search, store, lookup, nullptr);
}

/// The worst that any shape showed of each variant. A hang may only mean that it is slow there.
std::vector<const Measurement*> faults_of(const std::vector<Standings>& all, size_t count) {
  std::vector<const Measurement*> faults(count);
  for (const Standings& standings : all) {
    for (size_t i = 0; i < count; ++i) {
      if (standings[i] && standings[i]->verdict != Verdict::Ok &&
          (faults[i] == nullptr || faults[i]->verdict == Verdict::Hung))
        faults[i] = &*standings[i];
    }
  }
  return faults;
}

Expected<Selection> select_winners(const LibrarySpec& library, const VariantSet& set,
                                   const TunedSet& tuned, const std::vector<Standings>& all,
                                   Choices& choices) {
  const std::vector<const Measurement*> faults = faults_of(all, set.count);
  if (const Measurement* fault = faults[set.dispatch->fallback];
      fault != nullptr &&
      (fault->verdict == Verdict::Wrong || fault->verdict == Verdict::Crashed)) {
    return failure(cat("the fallback of ", set.name, ", ", fault->candidate, ", failed in tuning: ",
                       printable(fault->detail), "\nmend it, or name another under 'dispatch'"));
  }
  Selection selection;
  Strings untuned;
  std::vector<size_t> unmeasured;
  for (size_t i = 0; i < all.size(); ++i) {
    const Shape& shape = tuned.problems[i].shape;
    if (const std::optional<size_t> winner = winner_of(all[i])) {
      selection.winners.push_back(
          {shape, *winner, !set.when.empty() && faults[*winner] == nullptr});
      append(unmeasured, tuned.unmeasured(i, all[i], set.tune->search));
    } else {
      // Nothing has been checked on it, or all that was checked has failed.
      selection.winners.push_back({shape, set.dispatch->fallback});
      untuned.push_back(shape_label(shape));
    }
  }
  for (size_t i = 0; i < set.count; ++i)
    choices.dropped[set.first + i] = faults[i] != nullptr && faults[i]->verdict == Verdict::Unbuilt;
  sort_unique(unmeasured);
  choices.lacks_timings |= !untuned.empty() || !unmeasured.empty();
  if (untuned.empty() && !unmeasured.empty())
    choices.notes.push_back(cat("kninja: ", set.name, " in ", library.name, " has no timings for ",
                                counted(unmeasured.size(), "variant"), "; run kninja tune\n"));
  if (untuned.empty()) return selection;
  const std::string& device = tuned.problems[0].device;
  choices.notes.push_back(cat(
      "kninja: ", set.name, " in ", library.name, " uses its fallback for ", untuned[0],
      untuned.size() > 1 ? " and " + counted(untuned.size() - 1, "more shape") : "",
      device.empty() ? ": there is no GPU here; name the one that it was tuned on as 'device' "
                       "under 'dispatch'\n"
                     : cat(": it has no timings on ", printable(device), "; run kninja tune\n")));
  return selection;
}

}  // namespace

Expected<Choices> choose_variants(const LibrarySpec& library, const JobContext& context,
                                  const Environment& environment, SetupMaker& setups,
                                  DigestCache& digests, Remote* remote) {
  Choices choices{std::vector<bool>(library.kernels.size())};
  const Store store(context.store);
  Lookup lookup = make_lookup(context, store, digests);
  for (const VariantSet& set : library.variant_sets) {
    if (!set.dispatch) continue;
    Selection selection;
    if (set.tune) {
      const std::string device =
          set.dispatch->device.empty() ? local_device(set, environment) : set.dispatch->device;
      KNINJA_ASSIGN(const TunedSet tuned,
                    TunedSet::create(library, set, device, setups, context.root, environment));
      KNINJA_ASSIGN(
          selection,
          select_winners(library, set, tuned,
                         known_standings(tuned, set.tune->search, store, lookup, remote), choices));
    } else if (!set.when.empty()) {
      selection.guarded = all_indices(set.count);
    }
    const KernelSpec& first = library.kernels[set.first];
    KNINJA_ASSIGN(const std::string text,
                  first.code ? *first.code : read_file(join_path(context.root, first.source)));
    std::vector<bool> used;
    KNINJA_ASSIGN(choices.entry_points.emplace_back(),
                  entry_point(library, set, selection, text, used));
    for (size_t i = 0; i < set.count; ++i)
      choices.dropped[set.first + i] =
          !used[i] && (!set.dispatch->keep_all || choices.dropped[set.first + i]);
  }
  return choices;
}

}  // namespace kninja

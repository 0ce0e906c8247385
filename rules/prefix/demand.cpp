#include "rules/prefix/demand.h"

#include <llvm/Support/xxhash.h>

namespace kninja {
namespace {

constexpr size_t kMostFacts = 2048;
constexpr size_t kMostFolders = 256;

// As shares of the time that it takes to parse the headers once.
constexpr double kSavedByUse = 0.8;
constexpr double kCostToMake = 2;

/// Below these, checking and loading a prefix costs about what it saves.
constexpr uint64_t kLeastWeight = uint64_t{128} << 10;
constexpr uint64_t kLeastHeaderSize = uint64_t{600} << 10;

}  // namespace

uint32_t Demand::hash(std::string_view text) { return llvm::xxHash64(text); }

Demand::Source* Demand::find(uint64_t path) {
  const auto found = std::ranges::find(sources, path, &Source::path);
  return found == sources.end() ? nullptr : &*found;
}

Demand::Facts Demand::facts_of(uint64_t head) const {
  const auto found = facts.find(head);
  return found == facts.end() ? Facts() : found->second;
}

Demand::Source Demand::add(Source source) {
  source.was_announced = source.is_waiting;
  if (const Source* known = find(source.path)) {
    source.was_announced |= known->is_waiting;
    source.edits = known->is_waiting            ? known->edits
                   : known->text != source.text ? known->edits + 1
                                                : 0;
    source.repeats = known->repeats + (known->is_waiting ? 0 : 1);
    sources.erase(sources.begin() + (known - sources.data()));
  }
  sources.push_back(source);
  if (sources.size() > kMostSources) {
    const auto done =
        std::ranges::find(sources.begin(), sources.end() - 1, false, &Source::is_waiting);
    sources.erase(done == sources.end() - 1 ? done - 1 : done);
  }
  if (facts.size() > kMostFacts)
    std::erase_if(facts, [](const auto& entry) { return !entry.second.was_made; });
  if (facts.size() > kMostFacts) facts.clear();
  if (folders.size() > kMostFolders) folders.clear();
  return source;
}

bool Demand::shares(const Source& one, const Source& other, uint64_t head) const {
  if (one.path == other.path || !other.has(head)) return false;
  const auto known = facts.find(head);
  const auto value = [](const Source& source, uint32_t name) {
    const auto found = source.macros.find(name);
    return found == source.macros.end() ? 0 : found->second;
  };
  return known == facts.end() || std::ranges::all_of(known->second.macros, [&](uint32_t name) {
           return value(one, name) == value(other, name);
         });
}

size_t Demand::earlier_users(const Source& source, uint64_t head) const {
  return std::ranges::count_if(sources, [&](const Source& other) {
    return !other.is_waiting && shares(source, other, head);
  });
}

double Demand::users(const Source& source, uint64_t head) const {
  double waiting = 0;
  double done = 0;
  double done_beside = 0;
  double behind = 0;
  for (const Source& other : sources) {
    if (!shares(source, other, head)) continue;
    (other.is_waiting ? waiting : done) += 1;
    done_beside += !other.is_waiting && other.folder == source.folder ? 1 : 0;
    behind += other.repeats < source.repeats ? 1 : 0;
  }
  if (source.was_announced) return 1 + waiting;
  // What has gone on for long is likely to go on.
  if (source.edits > 0) return source.edits;
  // A header has changed, so the others will be compiled again too.
  if (source.repeats > 0) return 1 + behind;
  // Its neighbours may have other flags, so they count only as far as some have not.
  double beside = 0;
  if (const auto folder = folders.find(source.folder);
      folder != folders.end() && folder->second.contains(head))
    beside = std::min(folder->second.at(head) - done_beside - 1, 4 * done);
  return std::max(1 + beside, done / 2);
}

bool Demand::is_light(uint64_t head) const {
  return std::ranges::any_of(
      sources, [&](const Source& source) { return source.is_light && source.has(head); });
}

bool Demand::is_little(uint64_t header_size) {
  return header_size != 0 && header_size < kLeastHeaderSize;
}

bool Demand::asks_for_neighbours(const Source& source) const {
  return !source.was_announced && source.repeats == 0 && !folders.contains(source.folder) &&
         std::ranges::any_of(source.heads, [&](uint64_t head) {
           return !is_light(head) && !facts_of(head).was_made && earlier_users(source, head) > 0;
         });
}

std::optional<size_t> Demand::head_to_weigh(const Source& source, uint64_t have, double least_users,
                                            int64_t time) const {
  // Beside a prefix that is at hand, another repays only if it is far heavier or has many users.
  const double needed = kCostToMake / kSavedByUse * (have == 0 ? 1 : 2);
  for (size_t i = source.heads.size(); i-- > 0;) {
    const Facts known = facts_of(source.heads[i]);
    if (known.is_weighed || is_light(source.heads[i])) break;
    if (known.refused_until < time &&
        std::max(users(source, source.heads[i]), least_users) > needed)
      return i;
  }
  return std::nullopt;
}

std::optional<size_t> Demand::head_to_make(const Source& source, uint64_t have, double least_users,
                                           int64_t time) const {
  std::optional<size_t> best;
  double most = 0;
  for (size_t i = 0; i < source.heads.size(); ++i) {
    const Facts known = facts_of(source.heads[i]);
    if (known.weight < kLeastWeight || known.weight <= have || known.refused_until >= time)
      continue;
    const double gain = std::max(users(source, source.heads[i]), least_users) * kSavedByUse *
                            static_cast<double>(known.weight - have) -
                        kCostToMake * static_cast<double>(known.weight);
    // A shorter head may serve sources that are not known yet, so a longer one must do far better.
    if (gain > most * 1.25) {
      best = i;
      most = gain;
    }
  }
  return best;
}

}  // namespace kninja

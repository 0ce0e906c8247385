#include "rules/prefix/demand.h"

#include <llvm/Support/xxhash.h>

namespace kninja {
namespace {

constexpr size_t kMostCompiled = 256;
/// What has waited for longer was found in the cache, or its build was stopped.
constexpr int64_t kLongestWait = int64_t{3600} * 1'000'000'000;
constexpr size_t kMostFacts = 2048;
constexpr size_t kMostFolders = 256;

// Measured, as shares of the time that it takes to parse the headers once. The cost includes the
// rehearsal and the hashing.
constexpr double kSavedByUse = 0.85;
double cost_to_make(const Demand::Moment& moment) { return moment.is_clang ? 2.2 : 3; }
/// No job waits for a prefix, so each other one compiles about so many sources without it.
constexpr double kMissedByEachJob = 1.5;

/// Checking and loading a prefix takes as long as parsing so many bytes of code.
constexpr double kCostOfUse = 100 << 10;
/// And so many for the processes that making even the smallest one takes.
constexpr double kLeastCostToMake = 400 << 10;
/// A source whose headers are smaller, with their comments, has too little code in them.
constexpr uint64_t kLeastHeaderSize = uint64_t{600} << 10;

double saving(uint64_t weight) {
  return std::max(kSavedByUse * static_cast<double>(weight) - kCostOfUse, 0.0);
}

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

void Demand::Source::set_macro(std::string_view name, std::string_view definition) {
  const uint64_t high = uint64_t{hash(name)} << 32;
  std::erase_if(macros, [&](uint64_t macro) { return macro >> 32 == high >> 32; });
  macros.insert(std::ranges::lower_bound(macros, high), high | hash(definition));
}

uint32_t Demand::Source::macro(uint32_t name) const {
  const auto found = std::ranges::lower_bound(macros, uint64_t{name} << 32);
  return found != macros.end() && *found >> 32 == name ? static_cast<uint32_t>(*found) : 0;
}

void Demand::inherit(Source& source) {
  const Source* known = find(source.path);
  if (known == nullptr) return;
  source.was_announced = known->is_waiting;
  source.follows |= known->is_waiting && known->follows;
  source.edits = known->is_waiting            ? known->edits
                 : known->text != source.text ? known->edits + 1
                                              : 0;
  source.repeats = known->repeats + (known->is_waiting ? 0 : 1);
  sources.erase(sources.begin() + (known - sources.data()));
}

void Demand::announce(std::vector<Source> waiting, unsigned at_once, int64_t time) {
  jobs = std::max(at_once, 1U);
  waiting.resize(std::min(waiting.size(), kMostWaiting));
  if (time - std::exchange(announced_at, time) > kLongestWait ||
      sources.size() + waiting.size() > kMostWaiting + kMostCompiled)
    std::erase_if(sources, [](const Source& source) { return source.is_waiting; });
  std::map<uint64_t, size_t> sharers;
  for (const std::vector<Source>* list : {&sources, &waiting}) {
    for (const Source& source : *list) {
      for (const uint64_t head : source.heads) ++sharers[head];
    }
  }
  for (Source& source : waiting) {
    std::erase_if(source.heads, [&](uint64_t head) { return sharers[head] == 1; });
    inherit(source);
    source.is_waiting = true;
    sources.push_back(std::move(source));
  }
}

Demand::Source Demand::add(Source source) {
  inherit(source);
  sources.push_back(source);
  if (static_cast<size_t>(std::ranges::count(sources, false, &Source::is_waiting)) > kMostCompiled)
    sources.erase(std::ranges::find(sources, false, &Source::is_waiting));
  if (facts.size() > kMostFacts)
    std::erase_if(facts, [](const auto& head) { return !head.second.was_made; });
  if (facts.size() > kMostFacts) facts.clear();
  if (folders.size() > kMostFolders) folders.clear();
  return source;
}

bool Demand::shares(const Source& one, const Source& other, uint64_t head) const {
  if (one.path == other.path || !other.has(head)) return false;
  const auto known = facts.find(head);
  return known == facts.end() || std::ranges::all_of(known->second.macros, [&](uint32_t name) {
           return one.macro(name) == other.macro(name);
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
  const bool batches_split = std::ranges::any_of(
      sources, [](const Source& other) { return other.follows && !other.is_waiting; });
  for (const Source& other : sources) {
    if (!shares(source, other, head) || (other.follows && !batches_split)) continue;
    (other.is_waiting ? waiting : done) += 1;
    done_beside += !other.is_waiting && other.folder == source.folder ? 1 : 0;
    behind += other.repeats < source.repeats ? 1 : 0;
  }
  // What has gone on for long is likely to go on.
  if (source.was_announced) return std::max<double>(1 + waiting, source.edits);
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

double Demand::users_in_time(const Source& source, uint64_t head, const Moment& moment) const {
  const unsigned others = std::max(moment.other_jobs, source.was_announced ? jobs - 1 : 0);
  return std::max({users(source, head) - kMissedByEachJob * others, moment.least_users, 1.0});
}

std::optional<size_t> Demand::head_to_weigh(const Source& source, const Moment& moment) const {
  // Beside a prefix that is at hand, another repays only if it is far heavier or has many users.
  const double needed = cost_to_make(moment) / kSavedByUse * (moment.have == 0 ? 1 : 2);
  for (size_t i = source.heads.size(); i-- > 0;) {
    const Facts known = facts_of(source.heads[i]);
    if (known.is_weighed || is_light(source.heads[i])) break;
    if (known.refused_until < moment.time &&
        users_in_time(source, source.heads[i], moment) > needed)
      return i;
  }
  return std::nullopt;
}

/// The heads of one source lie along one path, which other sources leave one after another. This
/// finds the best set of prefixes along it, and returns the last. So a long head has to beat the
/// shorter one that the others need anyway.
std::optional<size_t> Demand::head_to_make(const Source& source, const Moment& moment) const {
  struct Step {
    std::optional<size_t> head;
    uint64_t weight = 0;
    double gain = 0;  ///< Of the best set that ends with this one.
  };
  std::vector<Step> steps = {{std::nullopt, moment.have}};
  size_t best = 0;
  for (size_t i = 0; i < source.heads.size(); ++i) {
    const Facts known = facts_of(source.heads[i]);
    if (saving(known.weight) <= saving(moment.have) || known.refused_until >= moment.time) continue;
    const double count = users_in_time(source, source.heads[i], moment);
    Step step{i, known.weight, std::numeric_limits<double>::lowest()};
    for (const Step& before : steps) {
      step.gain =
          std::max(step.gain, before.gain + count * (saving(step.weight) - saving(before.weight)) -
                                  kLeastCostToMake -
                                  cost_to_make(moment) * static_cast<double>(step.weight));
    }
    // A shorter head may serve sources that are not known yet, so a longer one must do far better.
    if (step.gain > steps[best].gain * (source.was_announced ? 1.02 : 1.25)) best = steps.size();
    steps.push_back(step);
  }
  return steps[best].head;
}

}  // namespace kninja

#include "driver/prefix/prefixes.h"

#include <llvm/Support/xxhash.h>
#include <unistd.h>

#include <csignal>
#include <span>

#include "driver/schedule/claims.h"
#include "rules/prefix/rehearsal.h"

namespace kninja {
namespace {

/// A head that begins later than this in a header is not looked for.
constexpr size_t kLongestStart = size_t{16} << 10;
constexpr size_t kNeighboursRead = 32;
constexpr size_t kMostOtherJobs = 128;
constexpr int kMostAttempts = 4;
/// A refusal may rest on a header that has since been mended.
constexpr int64_t kRefusalLasts = int64_t{24} * 3600 * 1'000'000'000;
/// As when a header is written just then.
constexpr int64_t kTroubleLasts = int64_t{20} * 1'000'000'000;
constexpr double kLikelyEdits = 6;

HeadSearch search_for(const PrefixSetting& setting) {
  HeadSearch search{.forced = setting.command.values(Meaning::ForcedInclude),
                    .is_clang = setting.toolchain.family == Family::Clang};
  Strings system = setting.command.values(Meaning::SystemDir);
  append(system, setting.toolchain.include_dirs);
  for (const Argument& argument : setting.command.arguments()) {
    if (argument.meaning == Meaning::FilePrefixMap || argument.meaning == Meaning::DebugPrefixMap ||
        argument.meaning == Meaning::MacroPrefixMap)
      search.may_use_here &= argument.value.starts_with('/');
    if (argument.meaning != Meaning::IncludeDir || argument.receiver == Receiver::Assembler)
      continue;
    // A compiler ignores a folder that it also has as a system folder.
    if (std::ranges::none_of(system, [&](const std::string& dir) {
          return is_same_file(join_path(setting.directory, dir),
                              join_path(setting.directory, argument.value));
        }))
      (argument.name == "-iquote" ? search.quote_dirs : search.user_dirs).push_back(argument.value);
  }
  return search;
}

}  // namespace

bool used_prefix(const Lookup& lookup, const Record& record) {
  const Inputs inputs = lookup.load(record.inputs).value_or(Inputs());
  return std::ranges::count(inputs, kPrefixVariable, &Input::name) > 0;
}

Prefixes::Prefixes(PrefixSetting setting, const Store& store, DigestCache& digests)
    : setting_(std::move(setting)),
      store_(store),
      rehearser_(setting_, store, digests),
      precompiler_(setting_, store, digests, rehearser_),
      search_(search_for(setting_)) {
  search_.read = [this](const std::string& path) { return read(path); };
}

const std::string* Prefixes::read(const std::string& path) {
  const auto [entry, is_new] = starts_.try_emplace(path);
  const std::string full = join_path(setting_.directory, path);
  if (is_new && is_file(full)) entry->second = read_start(full, kLongestStart);
  return entry->second ? &*entry->second : nullptr;
}

Demand::Source Prefixes::describe(const PrefixSource& source,
                                  const std::vector<Head>& heads) const {
  Demand::Source described{llvm::xxHash64(source.name), llvm::xxHash64(parent_path(source.path)),
                           llvm::xxHash64(source.text)};
  described.follows = source.follows;
  for (const Head& head : heads) described.heads.push_back(head.id());
  const Command& command = source.call != nullptr ? *source.call : setting_.command;
  for (const Argument& argument : command.arguments()) {
    if (argument.meaning == Meaning::Define || argument.meaning == Meaning::Undefine)
      described.set_macro(macro_name(argument), argument.name + argument.value);
  }
  for (const Macro& macro : source.macros)
    described.set_macro(macro.name, cat("-D", macro.name, "=", macro.value));
  return described;
}

/// From an even sample of the files of its kind in its folder.
std::map<uint64_t, uint32_t> Prefixes::heads_beside(const std::string& path) {
  const std::string folder = path.substr(0, path.rfind('/') + 1);
  Strings names = list_directory(join_path(setting_.directory, folder));
  const std::string suffix = path.substr(std::min(path.rfind('.'), path.size()));
  std::erase_if(names, [&](const std::string& name) { return !name.ends_with(suffix); });
  const size_t count = std::min(names.size(), kNeighboursRead);
  std::map<uint64_t, uint32_t> sharers;
  for (size_t i = 0; i < count; ++i) {
    const std::string neighbour = folder + names[i * names.size() / count];
    const std::string* start = read(neighbour);
    for (const Head& head : heads_of(neighbour, start != nullptr ? *start : "", search_))
      ++sharers[head.id()];
  }
  std::erase_if(sharers, [](const auto& entry) { return entry.second < 2; });
  for (auto& [head, number] : sharers) number = number * names.size() / count;
  return sharers;
}

void Prefixes::update(const std::function<void(Demand&)>& change) {
  const Claims turn(store_);
  value_of(turn.wait_and_claim(rehearser_.group(), std::chrono::seconds(1)));
  demand_ = store_.read<Demand>(Category::Hosts, rehearser_.group()).value_or(Demand());
  change(demand_);
  best_effort(store_.write(Category::Hosts, rehearser_.group(), encode(demand_)));
}

void Prefixes::announce(const std::vector<PrefixSource>& sources, unsigned jobs) {
  std::vector<Demand::Source> described;
  for (PrefixSource source : sources) {
    if (described.size() == Demand::kMostWaiting) break;
    const std::string text =
        source.text.empty()
            ? read_if_present(join_path(setting_.directory, source.path)).value_or("")
            : "";
    if (source.text.empty()) source.text = text;
    described.push_back(describe(source, heads_of(source.path, source.text, search_)));
  }
  update([&](Demand& demand) { demand.announce(std::move(described), jobs, now()); });
}

void Prefixes::refuse(uint64_t head, int64_t lasts) {
  update([&](Demand& demand) { demand.facts[head].refused_until = now() + lasts; });
}

/// Also tells the demand what was learned.
Expected<Rehearsed> Prefixes::rehearse(size_t head) {
  const Demand::Facts known = demand_.facts_of(source_.heads[head]);
  Expected<Rehearsed> result = rehearser_.rehearse(heads_[head], known);
  if (!result) {
    refuse(source_.heads[head], kTroubleLasts);
    return result;
  }
  Rehearsed rehearsed = std::move(*result);
  std::vector<uint32_t> macros = known.macros;
  for (const std::string& name : rehearsed.macros) macros.push_back(Demand::hash(name));
  sort_unique(macros);
  if (known.is_weighed && macros == known.macros && rehearsed.obstacle.empty()) return rehearsed;

  const std::vector<uint64_t> weights =
      weights_of(heads_, rehearsed.left_files, rehearsed.code_sizes);
  update([&](Demand& demand) {
    for (size_t i = 0; i <= head && !rehearsed.files.empty(); ++i) {
      Demand::Facts& facts = demand.facts[source_.heads[i]];
      if (!facts.is_weighed) facts = {true, weights[i], {}, false, facts.refused_until};
    }
    Demand::Facts& facts = demand.facts[source_.heads[head]];
    facts.macros = macros;
    if (!rehearsed.obstacle.empty()) facts.refused_until = now() + kRefusalLasts;
  });
  return rehearsed;
}

bool Prefixes::suits(const Prefix& prefix) const {
  if (!prefix.instances || !read_rest_) return true;
  const std::optional<ProcessResult> rest = value_of(read_rest_(prefix));
  return rest && rest->ok() && instances_obstacle(*prefix.instances, rest->out).empty();
}

Expected<std::optional<Prefix>> Prefixes::find(const Head& head, const Rehearsed& rehearsed) {
  if (rehearser_.shares_instances()) {
    KNINJA_ASSIGN(std::optional<Prefix> prefix, precompiler_.find(head, rehearsed, true));
    if (prefix && suits(*prefix)) return prefix;
  }
  return precompiler_.find(head, rehearsed, false);
}

/// One without instances is made only for a source that cannot use them.
Expected<std::optional<Prefix>> Prefixes::find_or_make(const Head& head,
                                                       const Rehearsed& rehearsed) {
  std::optional<Prefix> shared;
  if (rehearser_.shares_instances()) {
    KNINJA_ASSIGN(shared, precompiler_.find(head, rehearsed, true));
    if (shared && suits(*shared)) return shared;
  }
  KNINJA_ASSIGN(std::optional<Prefix> plain, precompiler_.find(head, rehearsed, false));
  if (plain) return plain;
  if (rehearser_.shares_instances() && !shared) {
    KNINJA_ASSIGN(shared, precompiler_.make(head, rehearsed, true));
    if (shared && suits(*shared)) return shared;
  }
  return precompiler_.make(head, rehearsed, false);
}

Expected<std::optional<Prefix>> Prefixes::find_made() {
  for (size_t i = heads_.size(); i-- > 0;) {
    const Demand::Facts known = demand_.facts_of(source_.heads[i]);
    // With other values of the macros that it looks at, it would not be the one that was made.
    const bool may_suit = known.macros.empty() || source_.repeats > 0 ||
                          demand_.earlier_users(source_, source_.heads[i]) > 0;
    if (!known.was_made || known.refused_until >= now() || !may_suit) continue;
    KNINJA_ASSIGN(const Rehearsed rehearsed, rehearse(i));
    if (!rehearsed.obstacle.empty() || !rehearser_.fits(heads_[i], rehearsed)) continue;
    KNINJA_ASSIGN(std::optional<Prefix> prefix, find(heads_[i], rehearsed));
    if (prefix) return prefix;
  }
  return std::nullopt;
}

Expected<std::optional<Prefix>> Prefixes::make_better(const Demand::Moment& moment) {
  for (int attempt = 0; attempt < kMostAttempts; ++attempt) {
    if (const auto unknown = demand_.head_to_weigh(source_, moment))
      KNINJA_TRY(rehearse(*unknown).takeError());
    const std::optional<size_t> chosen = demand_.head_to_make(source_, moment);
    if (!chosen) break;
    const uint64_t id = source_.heads[*chosen];
    // Heads that hold the same heavy header are not made side by side. Nor does anyone wait, since
    // a plain compile ends sooner.
    const auto heavy = std::ranges::find_if(source_.heads, [&](uint64_t head) {
      return 2 * demand_.facts_of(head).weight >= demand_.facts_of(id).weight;
    });
    const Claims claims(store_);
    KNINJA_ASSIGN(const std::vector<bool> held,
                  claims.try_claim({make_key(rehearser_.group(), *heavy)}));
    if (!held[0]) break;
    KNINJA_ASSIGN(const Rehearsed rehearsed, rehearse(*chosen));
    // The rehearsal may have shown that the others differ in a macro that it looks at.
    if (demand_.head_to_make(source_, moment) != chosen) continue;
    if (!rehearser_.fits(heads_[*chosen], rehearsed)) {
      source_.heads[*chosen] = 0;
      continue;
    }
    KNINJA_ASSIGN(std::optional<Prefix> prefix, find_or_make(heads_[*chosen], rehearsed));
    if (prefix) {
      update([&](Demand& demand) { demand.facts[id].was_made = true; });
      return prefix;
    }
    refuse(id, kRefusalLasts);
  }
  return std::nullopt;
}

std::optional<Prefix> Prefixes::provide(Demand::Moment moment) {
  if (!setting_.toolchain.untracked.empty()) return std::nullopt;
  std::optional<Prefix> have = value_of(find_made()).value_or(std::nullopt);
  moment.time = now();
  moment.is_clang = search_.is_clang;
  moment.have = have ? demand_.facts_of(have->head).weight : 0;
  std::optional<Prefix> better = value_of(make_better(moment)).value_or(std::nullopt);
  return better ? better : have;
}

std::optional<Prefix> Prefixes::choose(const PrefixSource& source, ReadRest read_rest) {
  read_rest_ = std::move(read_rest);
  heads_ = heads_of(source.path, source.text, search_);
  source_ = describe(source, heads_);
  source_.process = ::getpid();
  if (heads_.empty()) return std::nullopt;
  update([&](Demand& demand) {
    source_ = demand.add(source_);
    if (!source.path.empty() && demand.asks_for_neighbours(source_))
      demand.folders[source_.folder] = heads_beside(source.path);
  });
  // Asking about every process would take longer than it is worth.
  const size_t recent = std::min(demand_.sources.size(), kMostOtherJobs);
  const auto is_running = [&](const Demand::Source& other) {
    return other.process > 0 && other.process != source_.process && ::kill(other.process, 0) == 0;
  };
  return provide({.other_jobs = static_cast<unsigned>(
                      std::ranges::count_if(std::span(demand_.sources).last(recent), is_running))});
}

void Prefixes::note_misfire(const Prefix& prefix) {
  update([&](Demand& demand) {
    // Each costs a second compile.
    Demand::Facts& facts = demand.facts[prefix.head];
    if (++facts.misfires < 2 ||
        4 * size_t{facts.misfires} < demand.earlier_users(source_, prefix.head))
      return;
    facts.misfires = 0;
    facts.refused_until = now() + kRefusalLasts;
  });
}

void Prefixes::note_size(uint64_t header_size) {
  if (heads_.empty() || !Demand::is_little(header_size)) return;
  update([&](Demand& demand) {
    if (Demand::Source* known = demand.find(source_.path)) known->is_light = true;
  });
}

bool Prefixes::has_earlier_sharers() const {
  return std::ranges::any_of(
      source_.heads, [&](uint64_t head) { return demand_.earlier_users(source_, head) > 0; });
}

void Prefixes::prepare_for_edits(const PrefixSource& source) {
  heads_ = heads_of(source.path, source.text, search_);
  source_ = describe(source, heads_);
  source_.repeats = 1;
  demand_ = store_.read<Demand>(Category::Hosts, rehearser_.group()).value_or(Demand());
  provide({.least_users = kLikelyEdits});
}

}  // namespace kninja

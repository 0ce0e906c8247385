#include "driver/plan/batches.h"

#include <cmath>
#include <numeric>

#include "rules/batch/outline.h"
#include "rules/launch.h"

namespace kninja {
namespace {

/// Past this the headers are a small part of a batch's time, while its memory and the cost of a
/// failure go on growing.
constexpr size_t kLargestBatch = 256;
constexpr size_t kLargestText = size_t{4} << 20;
constexpr size_t kReproducibleBatch = 32;
constexpr size_t kSmallestLaunched = 4;

/// Kernels with the same setup, library and prelude. One that cannot batch is a group of its own.
Expected<std::vector<Batch>> make_groups(Actions& actions, const std::vector<size_t>& kernels) {
  std::vector<Batch> groups;
  std::map<std::tuple<size_t, size_t, std::string>, size_t> group_of;
  std::map<size_t, std::string> obstacle_of;  // By setup.
  // By text, which variants share. Macros do not bear on what is asked of an outline here.
  std::map<const char*, Outline> outlines;
  for (const size_t index : kernels) {
    KNINJA_TRY(actions.load_text(index));
    PlannedKernel& planned = actions.kernels[index];
    KernelAction& action = planned.action;
    const auto [obstacle, is_new] = obstacle_of.try_emplace(planned.job);
    if (is_new) obstacle->second = setup_obstacle(actions.setups[planned.job].setup);
    action.alone_reason = action.may_batch ? obstacle->second : "batch is off";
    size_t group = groups.size();
    const size_t library = actions.setups[planned.job].context.independent ? 0 : planned.library;
    const Language language = actions.setups[planned.job].setup.language;
    if (is_generator(language)) {
      // One Python serves many sources. A C++ generator is a program of its own.
      const std::string program =
          is_python(language) ? "" : encode(action.kernel.source, action.kernel.defines);
      if (action.may_batch)
        group = group_of.emplace(std::tuple(planned.job, library, program), group).first->second;
    } else if (action.alone_reason.empty()) {
      const auto [known, is_first] = outlines.try_emplace(action.kernel.text.data());
      if (is_first) known->second = make_outline(action.kernel);
      const Outline& outline = known->second;
      action.alone_reason = outline.obstacle;
      if (outline.obstacle.empty()) {
        group = group_of
                    .emplace(std::tuple(planned.job, library, batch_group(action.kernel, outline)),
                             group)
                    .first->second;
      }
    }
    if (group == groups.size()) groups.emplace_back();
    groups[group].push_back(index);
  }
  for (const Batch& group : groups) {
    std::string& reason = actions.kernels[group[0]].action.alone_reason;
    if (group.size() == 1 && reason.empty())
      reason = "no other kernel to compile has the same flags and includes";
  }
  return groups;
}

/// For each item, which of `count` shares takes it: the dearest first, each to the lightest share.
std::vector<uint32_t> share_out(const std::vector<uint64_t>& costs, uint32_t count) {
  std::vector<size_t> order(costs.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t item) { return costs[item]; });
  // Load, then a rank among equals. That shifts with each round, so that no share gets every
  // variant with one value of the last macro.
  std::set<std::tuple<uint64_t, uint32_t, uint32_t>> loads;
  for (uint32_t share = 0; share < count; ++share) loads.emplace(0, share, share);
  std::vector<uint32_t> share_of(costs.size());
  for (const size_t item : order) {
    const auto [load, rank, share] = loads.extract(loads.begin()).value();
    share_of[item] = share;
    loads.emplace(load + costs[item], (rank + 1) % count, share);
  }
  return share_of;
}

void deal(Actions& actions, const Batch& group, size_t count, bool by_length,
          std::vector<Batch>& batches) {
  const size_t first = batches.size();
  batches.resize(first + count);
  // Past its headers, a kernel's time follows its length.
  constexpr uint64_t kLeastCost = 1024;
  std::vector<uint64_t> costs;
  for (const size_t index : group)
    costs.push_back(kLeastCost +
                    (by_length ? actions.kernels[index].action.kernel.text.size() : 0));
  for (size_t i = 0; const uint32_t share : share_out(costs, count))
    batches[first + share].push_back(group[i++]);
  for (size_t i = first; i < batches.size() && group.size() > 1; ++i) {
    if (batches[i].size() == 1)
      actions.kernels[batches[i][0]].action.alone_reason = "a job slot was free for it";
  }
}

size_t divide_up(size_t count, size_t size) { return (count + size - 1) / size; }

}  // namespace

uint64_t usual_microseconds(Language language) {
  constexpr std::array<uint64_t, kLanguages.size()> kMilliseconds = {300,  1000, 5000, 2000,
                                                                     2000, 1000, 500};
  return kMilliseconds.at(static_cast<size_t>(language)) * 1000;
}

uint64_t usual_memory(Language language) {
  constexpr std::array<uint64_t, kLanguages.size()> kMebibytes = {256,  512, 1024, 1024,
                                                                  1024, 512, 1024};
  return kMebibytes.at(static_cast<size_t>(language)) << 20;
}

Expected<std::vector<Batch>> batches_for_speed(Actions& actions, const std::vector<size_t>& kernels,
                                               const JobContext& context) {
  KNINJA_ASSIGN(const std::vector<Batch> groups, make_groups(actions, kernels));
  const auto cost = [&](const Batch& group) {
    const Language language = actions.setups[actions.kernels[group[0]].job].setup.language;
    return static_cast<double>(group.size() * usual_microseconds(language));
  };
  double total = 0;
  for (const Batch& group : groups) total += cost(group);

  std::vector<Batch> batches;
  for (const Batch& group : groups) {
    size_t text = 0;
    for (const size_t index : group) text += actions.kernels[index].action.kernel.text.size();
    const auto share = [&](unsigned jobs) {
      return std::max<size_t>(std::lround(jobs * cost(group) / total), 1);
    };
    // Each batch for a launcher is preprocessed here, which a very small one does not repay.
    const bool travels = !context.launcher.empty() && group.size() >= kSmallestLaunched &&
                         can_travel(actions.setups[actions.kernels[group[0]].job].setup);
    const size_t slots =
        std::max(share(context.local_jobs),
                 travels ? std::min(share(context.jobs), group.size() / kSmallestLaunched) : 0);
    const size_t needed =
        std::max(divide_up(group.size(), kLargestBatch), divide_up(text, kLargestText));
    deal(actions, group, std::min(slots * divide_up(needed, slots), group.size()),
         /*by_length=*/true, batches);
  }
  return batches;
}

std::vector<uint32_t> deal_to_shards(const Actions& actions,
                                     const std::optional<std::vector<Batch>>& fixed,
                                     uint32_t shards) {
  std::vector<Batch> units = fixed.value_or(std::vector<Batch>());
  for (size_t i = 0; !fixed && i < actions.kernels.size(); ++i) units.push_back({i});
  const auto cost = [&](const Batch& unit) {
    return unit.size() *
           usual_microseconds(actions.setups[actions.kernels[unit[0]].job].setup.language);
  };
  std::vector<uint64_t> costs;
  std::ranges::transform(units, std::back_inserter(costs), cost);
  std::vector<uint32_t> shard_of(actions.kernels.size());
  for (size_t unit = 0; const uint32_t shard : share_out(costs, shards)) {
    for (const size_t index : units[unit++]) shard_of[index] = shard;
  }
  return shard_of;
}

Expected<std::vector<Batch>> batches_for_reproducibility(Actions& actions) {
  std::vector<size_t> all(actions.kernels.size());
  std::iota(all.begin(), all.end(), 0);
  KNINJA_ASSIGN(const std::vector<Batch> groups, make_groups(actions, all));
  std::vector<Batch> batches;
  // Not by length, or one edit would change every batch.
  for (const Batch& group : groups)
    deal(actions, group, divide_up(group.size(), kReproducibleBatch), /*by_length=*/false, batches);
  for (const Batch& batch : batches) {
    std::vector<RecipeKey> keys;
    for (const size_t index : batch) keys.push_back(actions.kernels[index].action.key);
    const RecipeKey batch_key = make_key(keys);
    for (const size_t index : batch) {
      KernelAction& action = actions.kernels[index].action;
      action.parts.push_back({"the batch that --reproducible gives it", {batch_key.digest.hex()}});
      action.key = make_key(action.key, batch_key);
    }
  }
  return batches;
}

}  // namespace kninja

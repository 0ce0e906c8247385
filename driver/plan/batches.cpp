#include "driver/plan/batches.h"

#include <cmath>

#include "rules/batch/outline.h"
#include "rules/compile/launch.h"

namespace kninja {
namespace {

/// Past this the headers are a small part of a batch's time, while its memory and the cost of a
/// failure go on growing.
constexpr size_t kLargestBatch = 256;
constexpr size_t kLargestText = size_t{4} << 20;
constexpr size_t kReproducibleBatch = 32;
constexpr size_t kSmallestLaunched = 4;

struct Group {
  Batch kernels;
  std::map<std::string, Batch> by_prelude;
  std::string mixes_with;  ///< Empty if with no other group.
};

std::vector<Group> merged(std::vector<Group> groups) {
  std::vector<Group> result;
  std::map<std::string, size_t> place_of;
  for (Group& group : groups) {
    const size_t place = group.mixes_with.empty()
                             ? result.size()
                             : place_of.emplace(group.mixes_with, result.size()).first->second;
    if (place == result.size()) result.emplace_back();
    append(result[place].kernels, group.kernels);
    result[place].by_prelude.merge(group.by_prelude);
  }
  return result;
}

/// Kernels with the same setup and library, and unless they `mix`, the same prelude. One that
/// cannot batch is a group of its own.
Expected<std::vector<Group>> make_groups(Actions& actions, const std::vector<size_t>& kernels,
                                         bool mix) {
  std::vector<Group> groups;
  std::map<std::tuple<size_t, size_t, std::string>, size_t> group_of;
  std::map<size_t, Reason> obstacle_of;  // By setup.
  // By text, which variants share. Macros do not bear on what is asked of an outline here.
  std::map<const char*, Outline> outlines;
  for (const size_t index : kernels) {
    KNINJA_TRY(actions.load_text(index));
    PlannedKernel& planned = actions.kernels[index];
    KernelAction& action = planned.action;
    const auto [obstacle, is_new] = obstacle_of.try_emplace(planned.job);
    if (is_new) {
      obstacle->second =
          setup_obstacle(actions.setups[planned.job].setup,
                         actions.libraries[planned.library].job.setup.is_replaceable);
    }
    action.alone_reason = action.may_batch ? obstacle->second : Reason(Cause::BatchOff);
    size_t group = groups.size();
    std::string prelude;
    std::string mixes_with;
    const size_t library = actions.setups[planned.job].context.independent
                               ? static_cast<size_t>(action.kernel.shares_inline_code)
                               : planned.library;
    const Language language = actions.setups[planned.job].setup.language;
    if (is_generator(language)) {
      // One Python serves many sources. A C++ generator is a program of its own.
      const std::string program =
          is_python(language) ? "" : encode(action.kernel.source, action.kernel.defines);
      if (action.may_batch)
        group = group_of.emplace(std::tuple(planned.job, library, program), group).first->second;
    } else if (!action.alone_reason) {
      const auto [known, is_first] = outlines.try_emplace(action.kernel.text.data());
      if (is_first) known->second = make_outline(action.kernel);
      const Outline& outline = known->second;
      action.alone_reason = outline.obstacle;
      if (!outline.obstacle) {
        prelude = prelude_group(action.kernel, outline);
        group = group_of.emplace(std::tuple(planned.job, library, prelude), group).first->second;
        // Which generated headers a member reads shows only in a compile of its own prelude.
        if (mix && actions.setups[planned.job].kernel_headers.empty())
          mixes_with = encode(planned.job, library, mixed_group(action.kernel, outline, language));
      }
    }
    if (group == groups.size()) groups.push_back({.mixes_with = mixes_with});
    if (groups[group].mixes_with != mixes_with) groups[group].mixes_with.clear();
    groups[group].kernels.push_back(index);
    groups[group].by_prelude[prelude].push_back(index);
  }
  groups = merged(std::move(groups));
  for (const Group& group : groups) {
    Reason& reason = actions.kernels[group.kernels[0]].action.alone_reason;
    if (group.kernels.size() == 1 && !reason) reason = Cause::NoPartner;
  }
  return groups;
}

/// For each item, which of `count` shares takes it: the dearest first, each to the lightest share.
std::vector<uint32_t> share_out(const std::vector<uint64_t>& costs, uint32_t count) {
  std::vector<size_t> order = all_indices(costs.size());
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

/// Past its headers, a kernel's time follows its length.
uint64_t length_cost(const Actions& actions, size_t index) {
  constexpr uint64_t kLeastCost = 1024;
  return kLeastCost + actions.kernels[index].action.kernel.text.size();
}

/// Each share of a group reads each of its preludes, so those with one prelude stay together.
std::vector<Batch> cut_by_prelude(const Actions& actions, const Group& group, size_t count) {
  uint64_t total = 0;
  for (const size_t index : group.kernels) total += length_cost(actions, index);
  std::vector<Batch> shares(count);
  uint64_t before = 0;
  for (const auto& [prelude, kernels] : group.by_prelude) {
    for (const size_t index : kernels) {
      const uint64_t cost = length_cost(actions, index);
      shares[(before + cost / 2) * count / total].push_back(index);
      before += cost;
    }
  }
  std::erase(shares, Batch());
  return shares;
}

void deal(Actions& actions, const Group& group, size_t count, bool by_length,
          std::vector<Batch>& batches) {
  std::vector<Batch> shares(count);
  if (group.by_prelude.size() > 1) {
    shares = cut_by_prelude(actions, group, count);
  } else {
    std::vector<uint64_t> costs;
    for (const size_t index : group.kernels)
      costs.push_back(by_length ? length_cost(actions, index) : 1);
    for (size_t i = 0; const uint32_t share : share_out(costs, count))
      shares[share].push_back(group.kernels[i++]);
  }
  for (const Batch& share : shares) {
    if (share.size() == 1 && group.kernels.size() > 1)
      actions.kernels[share[0]].action.alone_reason = Cause::FreeSlot;
  }
  append(batches, shares);
}

size_t divide_up(size_t count, size_t size) { return (count + size - 1) / size; }

}  // namespace

uint64_t usual_microseconds(Language language) { return facts_of(language).milliseconds * 1000; }

uint64_t usual_memory(Language language) {
  // Real GPU sources vary widely, and a whole compile cannot go by its input's size as a step does.
  return (is_gpu(language) ? 2 : 1) * facts_of(language).mebibytes << 20;
}

Expected<std::vector<Batch>> batches_for_speed(Actions& actions, const std::vector<size_t>& kernels,
                                               const JobContext& context) {
  KNINJA_ASSIGN(const std::vector<Group> groups, make_groups(actions, kernels, /*mix=*/true));
  const auto cost = [&](const Batch& group) {
    const Language language = actions.setups[actions.kernels[group[0]].job].setup.language;
    return static_cast<double>(group.size() * usual_microseconds(language));
  };
  double total = 0;
  for (const Group& group : groups) total += cost(group.kernels);

  std::vector<Batch> batches;
  for (const Group& whole : groups) {
    const Batch& group = whole.kernels;
    size_t text = 0;
    for (const size_t index : group) text += actions.kernels[index].action.kernel.text.size();
    const auto share = [&](unsigned jobs) {
      return std::max<size_t>(std::lround(jobs * cost(group) / total), 1);
    };
    // Each batch for another machine is preprocessed here, which a very small one does not repay.
    const bool is_launched =
        group.size() >= kSmallestLaunched &&
        (!context.cluster.address.empty() ||
         (!context.launcher.empty() &&
          can_compile_elsewhere(actions.setups[actions.kernels[group[0]].job].setup)));
    const size_t slots =
        std::max(share(context.local_jobs),
                 is_launched ? std::min(share(context.jobs), group.size() / kSmallestLaunched) : 0);
    const size_t needed =
        std::max(divide_up(group.size(), kLargestBatch), divide_up(text, kLargestText));
    deal(actions, whole, std::min(slots * divide_up(needed, slots), group.size()),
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
  std::vector<size_t> all = all_indices(actions.kernels.size());
  KNINJA_ASSIGN(const std::vector<Group> groups, make_groups(actions, all, /*mix=*/false));
  std::vector<Batch> batches;
  // Not by length, or one edit would change every batch.
  for (const Group& group : groups) {
    deal(actions, group, divide_up(group.kernels.size(), kReproducibleBatch), /*by_length=*/false,
         batches);
  }
  for (const Batch& batch : batches) {
    if (batch.size() == 1) {
      actions.kernels[batch[0]].action.may_batch = false;
      continue;
    }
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

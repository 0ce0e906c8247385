#include "driver/adopt/call_memory.h"

#include "driver/job/failure_summary.h"
#include "driver/plan/batches.h"
#include "driver/store/memo.h"

namespace kninja {
namespace {

/// The sources of one build have much the same headers, so a new one may need what the others did.
class NeighbourPeaks {
 public:
  explicit NeighbourPeaks(const Recipe& recipe)
      : key_(make_key(std::string_view("peak memory"), recipe.context.store.writable, recipe.tools,
                      recipe.call.language, recipe.call.directory)) {}

  uint64_t recent() const { return memo_.get<uint64_t>(key_).value_or(0); }
  /// It fades, so that one large source does not slow all that follow.
  void add(uint64_t peak) const { memo_.put(key_, encode(std::max(peak, recent() / 8 * 7))); }

 private:
  Memo memo_ = Memo::of_notes();
  RecipeKey key_;
};

void remember_memory(const Recipe& recipe, const Store& store, uint64_t memory) {
  const std::vector<PastCompile> past = store.history(recipe.history_name);
  PastCompile compile = !past.empty() && past[0].key == recipe.key
                            ? past[0]
                            : PastCompile{recipe.key, {}, recipe.parts, "it ran out of memory"};
  compile.peak_memory = std::max(compile.peak_memory, memory);
  best_effort(store.add_history(recipe.history_name, compile));
}

}  // namespace

Expected<CompiledCall> compile_within_memory(const Recipe& recipe, const Store& store,
                                             DigestCache& digests, RemoteOnDemand& remote,
                                             bool shows_paths, Outcome& outcome) {
  const NeighbourPeaks neighbours(recipe);
  const std::vector<PastCompile> past = store.history(recipe.history_name);
  uint64_t memory = past.empty() ? 0 : past[0].peak_memory;
  if (memory == 0) memory = std::max(usual_memory(recipe.call.language), neighbours.recent());
  while (true) {
    const bool is_alone = outcome.kills == 2;
    KNINJA_ASSIGN(CompiledCall made, compile_call(recipe, store, digests, remote, shows_paths,
                                                  is_alone ? Slots::kAllMemory : memory, outcome));
    neighbours.add(made.run.peak_memory);
    // A step has had its own second try.
    const bool tries_again = ran_out_of_memory(made.run) && !is_alone && outcome.steps.empty();
    if (tries_again) {
      memory =
          std::max(usual_memory(recipe.call.language),
                   2 * std::max(std::min(memory, machine_capacity().memory), made.run.peak_memory));
      ++outcome.kills;
      outcome.kind = Outcome::Kind::Compiled;
    }
    // The measured peak is that of one process, and may be less than the compile needs.
    if (outcome.kills > 0) remember_memory(recipe, store, memory);
    if (!tries_again) return made;
  }
}

Expected<std::optional<Slot>> slot_to_pass(const Environment& environment, PassReason reason) {
  constexpr std::array kNeverWait = {PassReason::Preprocess, PassReason::Query,
                                     PassReason::StandardStream, PassReason::ConfigureProbe,
                                     PassReason::NvccStep};
  if (variable(environment, "KNINJA_CLUSTER").empty() || std::ranges::count(kNeverWait, reason) > 0)
    return std::nullopt;
  const std::optional<JobContext> context = value_of(call_context(environment));
  if (!context) return std::nullopt;
  const OuterBuild outer = OuterBuild::around_call(environment);
  KNINJA_ASSIGN(Slot slot, Slots(*context, outer).acquire(usual_memory(Language::Cpp)));
  // A job token would be lost in the exec.
  return Slot{LockFile(""), JobToken(), std::move(slot.on_machine), slot.number};
}

}  // namespace kninja

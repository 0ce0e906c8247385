// Permission to run a compiler: within this build's -j, the outer build's, and the cores and memory
// that all of this user's builds on the machine share.
#pragma once

#include "driver/base/lock_file.h"
#include "driver/base/long_wait.h"
#include "driver/base/machine.h"
#include "driver/job/job.h"
#include "driver/schedule/outer_build.h"

namespace kninja {

/// Held until destroyed, or until the process dies.
struct Slot {
  LockFile in_build;
  JobToken token;
  LockFile on_machine;
  uint64_t number = 0;  ///< Of its lock in `on_machine`.
};

class Slots {
 public:
  /// A job that asks for this much runs with no other beside it.
  static constexpr uint64_t kAllMemory = uint64_t{1} << 55;

  Slots(const JobContext& context, const OuterBuild& outer);

  /// Waits its turn. A job larger than the budget runs when no other does. Several threads may wait
  /// at once, but none while it holds a slot or keeps another thread's from being given back.
  /// Work that has had a slot goes before work that has not, so few processes are half done.
  Expected<Slot> acquire(uint64_t memory) const;

  /// For a long step that could also wait for a cluster. It does not wait, and leaves one core for
  /// the short steps that give the cluster its work.
  std::optional<Slot> take_spare(uint64_t memory) const;

  /// For timing: waits until no other job runs, in the background either, and keeps new ones out.
  Expected<Slot> acquire_quiet() const;
  /// For work that takes no slot. Hold the result while it runs.
  static LockFile announce_background();

 private:
  struct Census;
  std::optional<Slot> try_acquire(uint64_t memory, bool skips_stopped) const;
  bool is_extra(const JobToken& token) const {
    return outer_.limit_for_extras() != 0 && !token.is_own();
  }
  bool fits(uint64_t memory, const Census& others, const JobToken& token) const;
  /// Says who holds the slots, once the wait is long.
  void explain(LongWait& wait) const;
  static Census count_others(const LockFile& machine, bool skips_stopped = false);

  const OuterBuild& outer_;
  unsigned jobs_;
  bool has_cluster_;
  Capacity capacity_;
  uint64_t budget_;
  std::string build_file_;
  std::string machine_file_;
  mutable std::atomic<bool> has_begun_ = false;  ///< Whether it has ever given a slot.
};

}  // namespace kninja

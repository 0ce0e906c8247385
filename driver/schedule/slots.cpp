#include "driver/schedule/slots.h"

#include <unistd.h>

#include "driver/base/interrupt.h"
#include "driver/base/process_info.h"

namespace kninja {
namespace {

// In the machine's file, lock 0 guards admission and word 0 is the highest slot ever used. Slot i
// is in use while lock i is held, and word i is then the memory that its job expects to need.
// Word kMostSlots + i is the id of its process. Word kTurns counts the jobs that were ever let in.
constexpr uint64_t kAdmission = 0;
constexpr uint64_t kMostSlots = 4096;
constexpr uint64_t kTurns = 2 * kMostSlots + 2;
// When work that had begun last found no room, or 0. Unlike a lock, it lapses if that is stopped.
constexpr uint64_t kBegunWaitedAt = kTurns + 1;
constexpr uint64_t kLapsesAfterNanoseconds = 250'000'000;
// The locks after the slots' show work in the background.
constexpr uint64_t kFirstBackground = 2 * kMostSlots;
constexpr uint64_t kEndOfBackground = kFirstBackground + 64;
constexpr std::chrono::milliseconds kPollEvery(8);
// Holders may be frozen in a way that does not show, and must not stop everyone else.
constexpr std::chrono::minutes kLongestStandstill(30);

/// Empty, so that no limit is shared, if there is no folder for it.
std::string machine_file(const Capacity& capacity) {
  const std::string folder = machine_folder();
  return folder.empty() ? "" : cat(folder, "/slots1-", digest_of(capacity.domain).short_hex());
}

/// A queue that moves is no reason to give up, however long it is. Of those who wait in one that
/// stands still, only one goes ahead at a time, since together they might not fit in memory.
class Standstill {
 public:
  explicit Standstill(const std::string& path) : path_(path) {}

  bool lets_pass() {
    const auto time = std::chrono::steady_clock::now();
    if (turns_ && time - since_ < kLongestStandstill) return false;
    const LockFile machine(path_);
    if (turns_) value_of(machine.lock(kAdmission, std::chrono::seconds(1)));
    const uint64_t turns = machine.read_word(kTurns);
    since_ = time;
    if (std::exchange(turns_, turns) != turns) return false;
    machine.write_word(kTurns, turns + 1);
    return true;
  }

 private:
  const std::string& path_;
  std::optional<uint64_t> turns_;
  std::chrono::steady_clock::time_point since_;
};

}  // namespace

struct Slots::Census {
  unsigned jobs = 0;
  uint64_t memory = 0;
  uint64_t free_slot = 0;
};

Slots::Slots(const JobContext& context, const OuterBuild& outer)
    : outer_(outer),
      jobs_(context.local_jobs),
      has_cluster_(!context.cluster.address.empty()),
      capacity_(machine_capacity()),
      // The rest is for the build tool, and for the calls that wait.
      budget_(capacity_.memory - capacity_.memory / 8),
      build_file_(
          context.build_dir.empty() ? "" : cat(context.build_dir, "/", kPrivateFolder, "/slots")),
      machine_file_(machine_file(capacity_)) {
  if (context.memory_limit != 0) budget_ = std::min(budget_, context.memory_limit);
}

Slots::Census Slots::count_others(const LockFile& machine, bool skips_stopped) {
  const uint64_t highest = std::min(machine.read_word(0), kMostSlots);
  Census census{.free_slot = highest + 1};
  for (uint64_t slot = highest; slot > 0; --slot) {
    if (machine.is_held_by_another(slot)) {
      if (skips_stopped &&
          process_info(std::to_string(machine.read_word(kMostSlots + slot))).stopped)
        continue;
      ++census.jobs;
      census.memory += std::min(machine.read_word(slot), kAllMemory);
    } else {
      census.free_slot = slot;
    }
  }
  return census;
}

bool Slots::fits(uint64_t memory, const Census& others, const JobToken& token) const {
  // A job that must run alone takes a slot at once, which keeps new jobs out while the rest end.
  if (memory == kAllMemory) return others.memory < kAllMemory;
  unsigned most = is_extra(token) ? outer_.limit_for_extras() : std::max(capacity_.cores, jobs_);
  // A high -j is then meant for the cluster.
  if (has_cluster_) most = std::min(most, capacity_.cores);
  // The others may have outgrown what they asked for, and a container has other processes too.
  return others.jobs < most && others.memory + memory <= budget_ &&
         memory <= memory_left(capacity_).value_or(memory);
}

std::optional<Slot> Slots::try_acquire(uint64_t memory, bool skips_stopped) const {
  LockFile in_build(build_file_);
  unsigned index = 0;
  while (index < jobs_ && !in_build.try_lock(index)) ++index;
  if (index == jobs_) return std::nullopt;
  std::optional<JobToken> token = outer_.try_take(index, capacity_.cores);
  if (!token) return std::nullopt;

  LockFile machine(machine_file_);
  value_of(machine.lock(kAdmission, std::chrono::seconds(1)));
  const Census others = count_others(machine, skips_stopped);
  const auto time = static_cast<uint64_t>(now());
  const bool goes_first = has_begun_ && !is_extra(*token);
  if (others.jobs > 0 && !fits(memory, others, *token)) {
    if (goes_first) machine.write_word(kBegunWaitedAt, time);
    return std::nullopt;
  }
  const bool gives_way = !has_begun_ && memory != kAllMemory &&
                         time - machine.read_word(kBegunWaitedAt) < kLapsesAfterNanoseconds;
  if (gives_way || !machine.try_lock(others.free_slot)) return std::nullopt;
  if (goes_first) machine.write_word(kBegunWaitedAt, 0);
  has_begun_ = true;
  machine.write_word(kTurns, machine.read_word(kTurns) + 1);
  machine.write_word(others.free_slot, memory);
  machine.write_word(kMostSlots + others.free_slot, ::getpid());
  if (others.free_slot > machine.read_word(0)) machine.write_word(0, others.free_slot);
  machine.unlock(kAdmission);
  return Slot{std::move(in_build), std::move(*token), std::move(machine), others.free_slot};
}

void Slots::explain(LongWait& wait) const {
  // A compiler call's standard error is the compiler's, so it keeps quiet for longer.
  constexpr std::chrono::seconds kLong(20);
  if (!wait.is_due(build_file_.empty() ? kLong : std::chrono::seconds(3))) return;
  const LockFile machine(machine_file_);
  for (uint64_t slot = std::min(machine.read_word(0), kMostSlots); slot > 0; --slot) {
    const auto holder = static_cast<pid_t>(machine.read_word(kMostSlots + slot));
    if (machine.is_held_by_another(slot) && machine.read_word(slot) == kAllMemory &&
        holder != ::getpid())
      return wait.say(machine.holders(slot, slot), "it needs the machine to itself");
  }
  if (!wait.is_due(kLong)) return;
  // Waiting for the other jobs of its own build is no news.
  std::vector<pid_t> others = machine.holders(1, kMostSlots);
  const auto is_own = [here = absolute_path(".")](pid_t pid) {
    return link_target(cat("/proc/", std::to_string(pid), "/cwd")) == here;
  };
  const bool only_own = std::erase_if(others, is_own) > 0 && others.empty();
  if (only_own || count_others(machine).jobs == 0) {
    wait = LongWait();
  } else {
    wait.say(others, "the machine's cores or memory are in use");
  }
}

Expected<Slot> Slots::acquire(uint64_t memory) const {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  const bool is_large = memory > budget_ / 2;
  Standstill standstill(machine_file_);
  LongWait wait;
  for (unsigned polls = 1;; ++polls) {
    const auto waited = std::chrono::duration_cast<std::chrono::milliseconds>(Clock::now() - start);
    // Small jobs could go on taking the memory that a large one waits for, so in the end it keeps
    // them out.
    if (is_large && waited > std::chrono::minutes(2)) memory = kAllMemory;
    // Asking after each holder is slow, so it is done only now and then.
    if (std::optional<Slot> slot = try_acquire(memory, polls % 8 == 0)) {
      const Clock::time_point deadline = Clock::now() + kLongestStandstill;
      while (memory == kAllMemory && count_others(slot->on_machine, true).jobs > 0 &&
             Clock::now() < deadline) {
        explain(wait);
        KNINJA_TRY(pause_for(kPollEvery));
      }
      return std::move(*slot);
    }
    if (standstill.lets_pass()) return Slot{LockFile(""), JobToken(), LockFile("")};
    explain(wait);
    // Dozens that ask often would take a core from the compilers.
    KNINJA_TRY(pause_for(std::clamp(waited / 100, kPollEvery, 8 * kPollEvery)));
  }
}

std::optional<Slot> Slots::take_spare(uint64_t memory) const {
  std::optional<Slot> slot = try_acquire(memory, false);
  const unsigned others = slot ? count_others(slot->on_machine).jobs : 0;
  if (others > 0 && others + 1 >= capacity_.cores) return std::nullopt;
  return slot;
}

Expected<Slot> Slots::acquire_quiet() const {
  KNINJA_ASSIGN(Slot slot, acquire(kAllMemory));
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(2);
  LongWait wait;
  for (uint64_t position = kFirstBackground; position < kEndOfBackground; ++position) {
    while (slot.on_machine.is_held_by_another(position) &&
           std::chrono::steady_clock::now() < deadline) {
      if (wait.is_due(std::chrono::seconds(5)))
        wait.say(slot.on_machine.holders(position, position), "it precompiles headers");
      KNINJA_TRY(pause_for(kPollEvery));
    }
  }
  return slot;
}

LockFile Slots::announce_background() {
  LockFile machine(machine_file(machine_capacity()));
  uint64_t position = kFirstBackground;
  while (position < kEndOfBackground && !machine.try_lock(position)) ++position;
  return machine;
}

}  // namespace kninja

#include "driver/schedule/slots.h"

#include <unistd.h>

#include "driver/base/interrupt.h"
#include "driver/base/process_info.h"

namespace kninja {
namespace {

// In the machine's file, lock 0 guards admission and word 0 is the highest slot ever used. Slot i
// is in use while lock i is held, and word i is then the memory that its job expects to need.
// Word kMostSlots + i is the id of its process.
constexpr uint64_t kAdmission = 0;
constexpr uint64_t kMostSlots = 4096;
// The locks after the slots' show work in the background.
constexpr uint64_t kFirstBackground = 2 * kMostSlots;
constexpr uint64_t kEndOfBackground = kFirstBackground + 64;
constexpr std::chrono::milliseconds kPollEvery(8);

/// Empty, so that no limit is shared, if there is no folder for it.
std::string machine_file(const Capacity& capacity) {
  const std::string folder = machine_folder();
  return folder.empty() ? "" : cat(folder, "/slots1-", digest_of(capacity.domain).short_hex());
}

}  // namespace

struct Slots::Census {
  unsigned jobs = 0;
  uint64_t memory = 0;
  uint64_t free_slot = 0;
};

Slots::Slots(const JobContext& context, const OuterBuild& outer)
    : outer_(outer),
      jobs_(context.local_jobs),
      capacity_(machine_capacity()),
      build_file_(
          context.build_dir.empty() ? "" : cat(context.build_dir, "/", kPrivateFolder, "/slots")),
      machine_file_(machine_file(capacity_)) {
  if (context.memory_limit != 0)
    capacity_.memory = std::min(capacity_.memory, context.memory_limit);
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
  // A job that must run alone takes a slot at once, which keeps new jobs out while the rest end.
  const bool fits = memory == kAllMemory ? others.memory < kAllMemory
                                         : others.jobs < std::max(capacity_.cores, jobs_) &&
                                               others.memory + memory <= capacity_.memory;
  if ((others.jobs > 0 && !fits) || !machine.try_lock(others.free_slot)) return std::nullopt;
  machine.write_word(others.free_slot, memory);
  machine.write_word(kMostSlots + others.free_slot, ::getpid());
  if (others.free_slot > machine.read_word(0)) machine.write_word(0, others.free_slot);
  machine.unlock(kAdmission);
  return Slot{std::move(in_build), std::move(*token), std::move(machine)};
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
  // Holders may be frozen in a way that does not show, and must not stop everyone else.
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(30);
  const auto is_late = [&] { return std::chrono::steady_clock::now() > deadline; };
  // Small jobs could go on taking the memory that a large one waits for, so in the end it keeps
  // them out.
  const auto insist_at = std::chrono::steady_clock::now() + std::chrono::minutes(2);
  const bool is_large = memory > capacity_.memory / 2;
  LongWait wait;
  for (unsigned polls = 1; !is_late(); ++polls) {
    if (is_large && std::chrono::steady_clock::now() > insist_at) memory = kAllMemory;
    // Asking after each holder is slow, so it is done only now and then.
    if (std::optional<Slot> slot = try_acquire(memory, polls % 8 == 0)) {
      while (memory == kAllMemory && count_others(slot->on_machine, true).jobs > 0 && !is_late()) {
        explain(wait);
        KNINJA_TRY(pause_for(kPollEvery));
      }
      return std::move(*slot);
    }
    explain(wait);
    KNINJA_TRY(pause_for(kPollEvery));
  }
  return Slot{LockFile(""), JobToken(), LockFile("")};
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

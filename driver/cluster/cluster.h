// Runs a step on a Ray cluster, unless a core of this machine comes free for it first.
//
// Nothing here fails a compile. Whatever goes wrong, and if the step itself fails, the caller runs
// it here, so every error that the user sees comes from this machine.
#pragma once

#include <mutex>

#include "driver/base/process.h"
#include "driver/cluster/bridge.h"
#include "driver/schedule/slots.h"
#include "driver/store/schema.h"

namespace kninja {

/// Programs that read nothing but `reads`. All paths are absolute.
struct ClusterStep {
  std::string name;
  std::vector<Strings> commands;  ///< Run in order. A word names a file whole, or after "=".
  Strings reads;
  Strings writes;
  Strings leftovers;
  /// Whether the outputs are text, in which a folder's name may be replaced.
  bool writes_text = false;
  /// The working directory, the time limit, and the variables of which the step gets a few.
  const Process* setting = nullptr;
  std::string scratch;
  uint64_t memory = 0;
};

/// Where a step went. With neither, the cluster would not or could not run it.
struct Placement {
  std::optional<ProcessResult> run;  ///< It succeeded there, and its outputs are here.
  std::optional<Slot> slot;          ///< The cluster is full, so it is to run here.
  int64_t begin = 0;                 ///< When a worker started it.
  uint64_t microseconds = 0;         ///< Of the worker's CPU.
};

/// Safe to use from several threads.
class Cluster {
 public:
  Cluster(const ClusterSettings& settings, const Slots& slots)
      : settings_(settings), slots_(slots) {}

  /// Null if no cluster is set.
  Cluster* if_set() { return settings_.address.empty() ? nullptr : this; }

  /// Call it holding no slot. An error only if the process was interrupted.
  Expected<Placement> place(const ClusterStep& step);

  /// For a build whose compile has succeeded: a line about the first fault, or "".
  std::string warning() const { return fault_.empty() ? "" : cluster_warning(settings_, fault_); }

 private:
  Expected<Placement> follow(Bridge& bridge, const ClusterStep& step, const std::string& results);
  void note_fault(std::string_view cause);

  const ClusterSettings& settings_;
  const Slots& slots_;
  std::mutex mutex_;
  std::string fault_;
};

/// Whether a step is worth the journey, by what it took last time. `looks_heavy` is for one whose
/// time is 0.
bool is_worth_sending(const PastCompile& past, bool looks_heavy);

}  // namespace kninja

// Does what one nvcc call would do, by running nvcc's steps side by side and storing their results.
#pragma once

#include "driver/base/process.h"
#include "driver/cluster/cluster.h"
#include "driver/remote/on_demand.h"
#include "driver/schedule/slots.h"
#include "driver/store/store.h"
#include "rules/adopt/depfile.h"

namespace kninja {

struct StepCall {
  const Process& process;  ///< It keeps its intermediate files in `scratch`.
  const Toolchain& toolchain;
  const KeyParts& parts;  ///< Of its recipe. Those of the tools enter the steps' keys.
  const Command& command;
  const std::string& scratch;
  RecipeKey name;  ///< The same after an edit, and for other archs.
  RecipeKey seed;  ///< For the module's id: see seed_module_id().
  std::string source;
  DepfileRequest depfile;
  bool seed_is_unique = false;  ///< Whether no object that it could be linked with has that seed.
  Strings mapped_folders;       ///< Those to take out of what -lineinfo records.
};

/// What the caller lends to the steps.
struct StepMeans {
  const Store* store;  ///< If null, every step runs.
  const Slots& slots;
  std::optional<Slot>& slot;  ///< The caller's. It is given up, since each step takes its own.
  std::vector<StepRun>& runs;
  bool may_use_prefix = false;
  bool used_prefix = false;  ///< Set by the steps, as are the next two.
  bool made_prefix = false;
  bool mapped_lines = false;
  /// About how many compiles the build has yet to start, with this one, if that is known. It is
  /// asked only before a prefix is made.
  std::function<std::optional<size_t>()> count_coming;
  Cluster* cluster = nullptr;
  RemoteOnDemand* remote = nullptr;
};

/// For when a result is found to be wrong, since any stored step may be to blame.
void forget_steps(const Store& store);

/// The status, the diagnostics and the outputs are the plain call's. If its steps are not
/// recognised, that call is run.
Expected<ProcessResult> compile_in_steps(const StepCall& call, StepMeans& means);

}  // namespace kninja

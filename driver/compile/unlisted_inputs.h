// The inputs of a manifest's compile that its compiler does not list.
#pragma once

#include "driver/inputs/compile_watch.h"
#include "driver/job/job.h"

namespace kninja {

class UnlistedInputs {
 public:
  explicit UnlistedInputs(const CompileJob& job);

  /// Runs the compile of a kernel, or of the batch that it begins. If it need not be watched,
  /// `unwatched` is called to do that.
  Expected<ProcessResult> run(const Process& command, const Kernel& kernel,
                              const std::vector<Macro>& macros,
                              llvm::function_ref<Expected<ProcessResult>()> unwatched);

  /// Makes the rest hold for this kernel: before its compile, or after that of its batch.
  void speak_for(const Kernel& kernel, const std::vector<Macro>& macros);

  /// Before the compile, for those of its search folders that are known by then.
  void look_for_own_pch(const Strings& folders);
  /// After the compile, which listed `scans`. Returns whether the project has a precompiled header
  /// for it, whose text the scans then lack.
  bool add_own_pch(Observer& observer, const SearchReport& search, const Scans& scans) const;
  /// Call it when the observer has all other inputs. See CompileWatch. `others` are files that
  /// are no inputs: kninja's own, and the headers that a batch read for its other members.
  Error add_rest(Observer& observer, Strings others, const std::string& object) const;

 private:
  const CompileJob& job_;
  CompileWatch watch_;
  const Kernel* kernel_ = nullptr;
  std::optional<Strings> pch_names_;
  std::map<std::string, bool> had_pch_;  ///< At each path, before the compile.
  std::string beside_;
  std::string diagnostics_;
};

}  // namespace kninja

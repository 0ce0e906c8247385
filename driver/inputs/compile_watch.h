// Finds a compile's inputs that nobody listed, by watching which files it opens.
#pragma once

#include "driver/base/watch.h"
#include "driver/inputs/observer.h"
#include "toolchains/flags/command.h"

namespace kninja {

/// A compile is watched if kninja has a reason to doubt its own list, such as a wrapper script or
/// an unknown option. What it read then joins the list. Any other is watched only to verify, and a
/// file that is missing from the list is then an error.
class CompileWatch {
 public:
  CompileWatch(const Toolchain& toolchain, const Command& command, bool verifies);

  /// Has the compile watched, and refused for this cause if it cannot be. Call it before run().
  void require(Cause if_unseen) { if_unseen_ = if_unseen; }

  /// Whether run() does more than run the command.
  bool is_needed() const { return is_untracked_ || learns() || verifies_; }
  /// What several runs read adds up.
  Expected<ProcessResult> run(Process command);

  /// Call it when the observer has all other inputs. `keyed` are the files in the recipe's key,
  /// and `root` is the observer's.
  Error add_unlisted(Observer& observer, const std::string& root, const Strings& keyed) const;

  /// Refuses a result that lacks a file which the compile wrote. `outputs` are the object, and then
  /// the other files and folders that are stored with it.
  void check_outputs(Observer& observer, const Strings& outputs) const;

  /// The files that were read, and are neither among `inputs` nor `keyed`.
  Strings unlisted(const Inputs& inputs, const std::string& root, const Strings& keyed) const;
  bool saw_all() const { return uses_.is_complete; }

 private:
  void add_tested(Observer& observer, const std::string& root, const Strings& keyed) const;
  bool learns() const { return has_odd_option_ || if_unseen_; }

  bool is_untracked_;  ///< Its wrapper could not be watched when it was probed.
  Reason if_unseen_;
  bool has_odd_option_;  ///< One that no table knows, or whose files none can name.
  bool verifies_;
  FileUses uses_;
};

/// "read 'a', which kninja did not count among its inputs".
std::string unlisted_complaint(const Strings& files);

inline constexpr std::string_view kCannotWatch = "kninja cannot watch it here with ptrace";

}  // namespace kninja

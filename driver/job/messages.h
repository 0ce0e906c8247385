// Prints what jobs have to say.
#pragma once

#include <functional>
#include <set>

#include "driver/job/job.h"

namespace kninja {

/// Says each thing once, though every variant of a source has the same warnings.
class MessageWriter {
 public:
  /// If compilers ran in a `root` that is not the working directory, the paths of their diagnostics
  /// are made absolute, so that an editor can open them.
  MessageWriter(bool colors, std::function<void(std::string_view)> write, std::string root = "");

  /// Warnings and notes, then each failure's output and the command that repeats it.
  void report(const JobResult& result);

 private:
  void say(const std::string& said);

  bool colors_;
  std::function<void(std::string_view)> write_;
  std::string root_;
  std::set<std::string> said_;
};

void write_to_stderr(std::string_view text);

}  // namespace kninja

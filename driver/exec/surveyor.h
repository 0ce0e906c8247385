// Preprocesses a would-be batch and finds out who may stay in it.
#pragma once

#include "driver/exec/compiler.h"

namespace kninja {

struct Survey {
  /// If the headers depend on macros that the members define differently: the groups to try
  /// instead.
  std::vector<Members> groups;
  /// If the preprocessor failed.
  std::optional<ProcessResult> failed;
  /// Otherwise those that may stay, with their names resolved. The rest have an obstacle.
  Members accepted;
};

Expected<Survey> survey(Compiler& compiler, const CompileSetup& setup, const Members& members);

}  // namespace kninja

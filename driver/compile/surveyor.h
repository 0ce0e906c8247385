// Preprocesses a would-be batch and finds out who may stay in it.
#pragma once

#include "driver/compile/compiler.h"

namespace kninja {

struct Survey {
  /// Those that may stay, with their renamings settled: none, or at least two.
  Members accepted;
  /// See HeaderState::set_once().
  OwnedNames set_once;
  /// All the others, as they are to be tried next. One that is by itself has an obstacle.
  std::vector<Members> groups;
  /// If the preprocessor failed. Nothing else is then set.
  std::optional<ProcessResult> failed;
};

Expected<Survey> survey(Compiler& compiler, const CompileSetup& setup, const Members& members);

}  // namespace kninja

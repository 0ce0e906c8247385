// What became of one compiler call, for `wrap`, `explain` and `cache stats`.
#pragma once

#include <cstdint>

#include "driver/job/step_run.h"
#include "toolchains/support/fields.h"
#include "toolchains/support/text.h"

namespace kninja {

/// Why a call ran unchanged, or why its result was not stored. Logs hold the numbers, so new
/// reasons go at the end.
enum class PassReason : uint8_t {
  None,
  Link,  ///< With or without a source to compile first.
  Preprocess,
  Query,
  StandardStream,  ///< It reads standard input, or its output is no regular file.
  ConfigureProbe,
  Modules,
  SeveralSources,
  Language,           ///< Not C, C++, preprocessed assembly, CUDA or HIP.
  Option,             ///< The detail names it.
  Variable,           ///< Likewise.
  Compiler,           ///< Not one that kninja knows.
  PrecompiledHeader,  ///< clang makes one, and it holds the times of its headers.
  NvccStep,           ///< nvcc calls its host compiler.
  Cache,              ///< The cache or its settings cannot be used. The detail says why.
  Inputs,             ///< What it depends on is not known, or changed meanwhile. Likewise.
};

struct Outcome {
  enum class Kind : uint8_t {
    Cached,
    Compiled,
    Failed,  ///< Compiled, with errors.
    Passed,  ///< Run unchanged and uncached.
  };

  Kind kind = Kind::Passed;
  bool compiles = false;  ///< Whether the call compiles a source. False for a plain link or -E.
  std::string directory;
  std::string source;  ///< As the call spells it. May be empty.
  std::string output;
  /// For Passed. For Compiled, set if the result was not stored.
  PassReason reason = PassReason::None;
  std::string detail;
  Strings changes;  ///< For a miss: how it differs from the nearest earlier compile, in words.
  bool from_remote = false;
  bool used_prefix = false;
  bool made_prefix = false;
  /// The result holds its folder's path, so it will miss elsewhere unless paths are mapped.
  bool holds_paths = false;
  bool missed_for_paths = false;   ///< Another folder's result differed in nothing else.
  uint64_t microseconds = 0;       ///< What the call took. 0 for Passed.
  int64_t saved_microseconds = 0;  ///< Less than 0 if it made a prefix.
  /// A whole line about the remote or a check. It cannot go to the compiler's standard error.
  std::string warning;
  std::vector<StepRun> steps;        ///< If it was compiled in steps.
  int64_t began = 0;                 ///< Nanoseconds on the wall clock.
  uint64_t waited_microseconds = 0;  ///< Of `microseconds`, for a slot.
  bool is_cuda = false;
  uint32_t kills = 0;  ///< How often the compiler was killed for memory, and started again.

  // Logs hold these too, so new fields go at the end.
  KNINJA_FIELDS(kind, compiles, directory, source, output, reason, detail, changes, from_remote,
                used_prefix, made_prefix, holds_paths, missed_for_paths, microseconds,
                saved_microseconds, warning, steps, began, waited_microseconds, is_cuda, kills)
};

}  // namespace kninja

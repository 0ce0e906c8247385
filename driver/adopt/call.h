// Tells a compile that kninja understands from every other call.
#pragma once

#include "driver/adopt/outcome.h"
#include "rules/adopt/depfile.h"

namespace kninja {

/// One source to one output, unless `reason` is set.
struct Call {
  std::string compiler;
  Strings words;  ///< As typed.
  Command command;
  std::string directory;

  PassReason reason = PassReason::None;
  std::string detail;
  bool compiles = false;  ///< See Outcome.

  std::string source;
  Language language = Language::C;  ///< C for assembly too.
  bool is_assembly = false;
  bool is_header = false;
  Strings outputs;  ///< The object, and then the side files.
  DepfileRequest depfile;

  bool is_nvcc() const { return command.dialect() == Dialect::Nvcc; }
  bool is_clang_gpu() const { return is_gpu(language) && !is_nvcc(); }
};

/// `argv` starts with the compiler's path.
Call read_call(const Strings& argv, Dialect dialect, const Environment& environment);

}  // namespace kninja

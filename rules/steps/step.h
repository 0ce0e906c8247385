// One of the programs that a GPU compiler's driver runs for a compile, and the files between them.
#pragma once

#include <cstdint>

#include "toolchains/support/toolchain.h"

namespace kninja {

struct Step {
  enum class Kind : uint8_t {
    Preprocess,
    Depfile,  ///< No program: the driver lists the files that the preprocessor has read.
    SplitHost,
    CompileDevice,
    Assemble,
    Bundle,
    CompileHost,
  };

  Kind kind = Kind::Preprocess;
  std::string name;  ///< For reports.
  std::string arch;
  std::string command;  ///< For a shell.
  Strings reads;        ///< Those that earlier steps write, the main one first.
  Strings writes;       ///< Likewise the main one first.
  Strings leftovers;    ///< Files that it writes and no step reads.
};

/// Stands for the scratch folder in keys and stored results.
inline constexpr std::string_view kHiddenScratch = "/@kninja-scratch@";

/// `text` without the scratch folder's path, and without the names of the step's files in it, which
/// depend on what other archs are compiled.
std::string hide_files(const Step& step, const std::string& scratch, std::string_view text);
/// Undoes that, for this step or its like in another compile.
std::string show_files(const Step& step, const std::string& scratch, std::string_view text);

/// Its command as a shell would read it. Empty if only a shell can tell.
Strings words_of(const Step& step, const Environment& environment);

/// The earlier steps that write what steps[index] reads.
std::vector<size_t> steps_before(const std::vector<Step>& steps, size_t index);

}  // namespace kninja

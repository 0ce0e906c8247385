// What sets one generator apart from another, and the rules that they have in common.
#pragma once

#include "rules/compile/compile.h"
#include "rules/elf/object_file.h"
#include "rules/link/gpu_usage.h"

namespace kninja {

/// Starts the names that glue exports, so that no name of the user's meets another in its C.
inline constexpr std::string_view kGlueEntry = "kninja_entry";

/// The C that makes a generator's output callable.
struct Glue {
  std::string source;
  std::string prototypes;
  std::string object;         ///< The path of one that goes with the source, or empty.
  std::string public_prefix;  ///< Starts the names that a runtime exports.
};

/// What the run for one kernel left behind.
struct GeneratorOutput {
  std::string folder;
  Expected<std::string> (*read_file)(const std::string& path);
  GpuUsages& gpu_usages;  ///< Those that it printed. Its glue rule may add to them.
};

/// Of the functions, `glue` must be given, and `check_type` if it takes a signature.
struct GeneratorRules {
  const char* python_backend = "";  ///< Its module in rules/embedded/files/, for worker.py.
  const char* cpp_main = "";    ///< Its file there for C++ sources: run as `main -o FOLDER ARG...`.
  const char* entry_hint = "";  ///< For a kernel that has no `entry`.
  Words keys;                   ///< Which of "signature" and "autoscheduler" its kernels take.
  Error (*check_type)(std::string_view type) = nullptr;  ///< For each item of a signature.
  /// Given if it makes GPU code. Its kernels then take archs, and are built for one ISA only.
  Expected<Strings> (*gpu_targets)(const CompileOptions& options) = nullptr;
  /// Those that its code may use beyond what the ISA has.
  void (*add_cpu_features)(Strings& features) = nullptr;
  /// All of its command line but the output folder.
  Expected<Strings> (*arguments)(const CompileSetup& setup, const Kernel& kernel) =
      [](const CompileSetup&, const Kernel&) { return Expected<Strings>(Strings()); };
  /// The code that all of its kernels in a library share, given one of them.
  KernelSpec (*support)(const KernelSpec& kernel) = nullptr;
  Expected<Glue> (*glue)(const Kernel& kernel, const GeneratorOutput& output) = nullptr;
};

/// Empty ones for a language that is no generator's.
const GeneratorRules& generator_rules(Language language);

inline bool generates_gpu_code(Language language) {
  return generator_rules(language).gpu_targets != nullptr;
}

/// Links a C++ generator. `main` holds its `cpp_main`; `object` may be empty.
Strings generator_link_command(const CompileSetup& setup, const std::string& main,
                               const std::string& object, const std::string& output);

/// Makes one object of the glue, whose text is in the file `source`.
Strings glue_command(const CompileSetup& setup, const Glue& glue, const std::string& source,
                     const std::string& output);

/// Puts the kernel's symbol in place of kGlueEntry, and makes all else private but a runtime's
/// own interface. Returns what the object then exports, sorted.
Strings settle_glue(ObjectFile& object, const Glue& glue, const Kernel& kernel);

}  // namespace kninja

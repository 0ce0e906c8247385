// The compile action: from a kernel's options to a compiler's command line.
#pragma once

#include "rules/spec/roots.h"
#include "rules/spec/shared_text.h"
#include "rules/spec/spec.h"
#include "toolchains/flags/command.h"

namespace kninja {

/// All that kernels must have in common to share a compiler run.
struct CompileSetup {
  Language language = Language::Cpp;
  Toolchain toolchain;
  Strings flags;
  std::vector<Strings> archs;  ///< The flags for each GPU arch.
  Strings unkeyed_flags;       ///< Those that cannot change the object, such as nvcc's --threads.

  /// What `archs` ask for: "sm_80", "compute_90", "gfx90a".
  Strings gpu_targets;
  /// Set if the output is the code for the one GPU target alone, not an object.
  bool device_only = false;

  /// For a generator: its interpreter, or what compiles and links it. The fields above are then
  /// about the C that goes with what it generates.
  Toolchain generator;
  Strings generator_flags;

  /// The options that ask for a depfile by name. kninja writes it, since the compiler's is its own.
  Strings depfile_flags;
  std::string debug_root = ".";  ///< What debug information calls the project's root.

  KNINJA_FIELDS(language, toolchain, flags, archs, unkeyed_flags, gpu_targets, device_only,
                generator, generator_flags, depfile_flags, debug_root)
};

/// One kernel, as the compile and batch rules see it.
struct Kernel {
  std::string name;
  std::string source;
  bool is_inline = false;
  std::string entry;
  std::string symbol;
  std::vector<Macro> defines;
  std::vector<Macro> variant;
  SharedText text;  ///< The source's bytes.

  std::vector<Macro> params;
  Strings signature;

  /// Absolute. Empty unless the compile has files besides its object: see
  /// rules/compile/aux_files.h.
  std::string aux_folder;

  /// Whether other files may use its inline functions, though it is built for more than the
  /// baseline ISA.
  bool shares_inline_code = false;

  /// Defines, then variant values.
  std::vector<Macro> macros() const;

  KNINJA_FIELDS(name, source, is_inline, entry, symbol, defines, variant, text, params, signature,
                aux_folder, shares_inline_code)
};

/// Without a file's text.
Kernel kernel_of(const KernelSpec& spec);

/// How a link's flags are read. gcc or clang drives it, and clang's table has the options of both.
inline constexpr Dialect kLinkDialect = Dialect::Clang;

/// How a toolchain's flags are read. For HIP that is clang's way, since kninja runs it directly.
Dialect dialect_of(const Toolchain& toolchain);

/// Its `flags`, parsed. This and the questions below cost microseconds for each flag, so a planner
/// asks them for each setup and not for each kernel.
Command command_of(const CompileSetup& setup);

/// Likewise, after the flags that come with the compiler's name, as in CC="gcc -O1".
Command whole_command_of(const CompileSetup& setup);
/// Those flags alone.
Strings preset_flags(const Toolchain& toolchain);

/// kninja's defaults, then the flags of `options`. A default is left out where those, or the
/// `preset` flags, make that choice. Paths under `roots` become relative, and linker flags are left
/// to link_flags_among().
Strings compile_flags(const CompileOptions& options, std::string_view isa, Language language,
                      Dialect dialect, const Roots& roots, const Strings& preset = {});

/// The argument's words, with a relative path that ends them taken from `folder`.
Strings with_absolute_path(const Argument& argument, const std::string& folder);

/// Without GPU archs: see rules/compile/gpu.h. Refuses flags that ask for something else than an
/// object.
Expected<CompileSetup> compile_setup(Language language, const Strings& flags,
                                     const Toolchain& toolchain, bool is_inline);

/// What -x calls the setup's sources.
std::string input_language(const CompileSetup& setup);

/// How a C++ generator is compiled.
CompileSetup generator_setup(const CompileSetup& setup);

/// The compile flags that the link needs too, such as -fopenmp, and those meant for it alone.
/// They are spelled for gcc or clang.
Strings link_flags_among(const Command& command);

bool needs_device_link(const CompileSetup& setup);

/// What selects the output: -c, or a GPU format.
Strings output_flags(const CompileSetup& setup);

/// Whether outputs hold GPU code or an intermediate form, whose symbols cannot be edited.
bool makes_opaque_objects(const CompileSetup& setup);

/// The macros for compiling a kernel alone.
std::vector<Macro> macros_alone(const CompileSetup& setup, const Kernel& kernel);
std::vector<Macro> macros_alone(bool has_opaque_object, const Kernel& kernel);

/// A command as a person would type it in the project's root, without kninja's own bookkeeping.
/// It writes nothing. `generated_headers` is a folder to search last, or empty.
Strings plain_command(const CompileSetup& setup, const std::vector<Macro>& macros,
                      const std::string& source, const std::string& generated_headers);

/// The extra flags for each run of the preprocessor that a compile makes.
std::vector<Strings> preprocessor_passes(const CompileSetup& setup);

}  // namespace kninja

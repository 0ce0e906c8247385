// A compile's auxiliary files: coverage notes and counts, split debug information, stack usage,
// traces, dumps and kept temporaries.
//
// Compilers name these after the object, and write some of those names into it. So a kernel with
// such a flag has a folder of its own in the build directory, and is compiled straight into it.
// Whatever is there afterwards belongs to the result, and no table has to list the files.
#pragma once

#include "rules/compile/compile.h"

namespace kninja {

/// In the build directory. It has a folder for each library.
inline constexpr std::string_view kAuxFolder = "aux";

/// What a setup's flags ask for.
struct AuxNeeds {
  bool has_folder = false;
  bool depends_on_place = false;  ///< See the function of that name.
  Strings named_outputs;          ///< Likewise, with the depfile.
};
AuxNeeds aux_needs(const CompileSetup& setup);

/// Whether the result holds the path of its object or of the project, and is of no use elsewhere.
bool depends_on_place(const Command& command);

/// Whether it has the compile write a file that it names, as -fopt-info=FILE does.
bool is_named_output(const Argument& argument);
/// That file. It is the argument's value, unless the compiler adds a suffix.
std::string named_output(const Argument& argument);
/// Those files, each once.
Strings named_outputs(const Command& command);
/// What the kernel's own copy of one is called in its folder.
std::string named_output_copy(const std::string& path);

/// The depfile that the setup's flags name, or "".
std::string named_depfile(const CompileSetup& setup);
/// Its text, for a kernel that read `files`.
std::string named_depfile_text(const CompileSetup& setup, const Kernel& kernel, Strings files);

/// "src_gemm.cu_TILE_64" for the kernel "src/gemm.cu[TILE=64]".
std::string aux_folder_name(std::string_view kernel_name);
/// "gemm.o" in the kernel's folder.
std::string aux_object(const Kernel& kernel);

/// Whether it holds counts that a program wrote as it ran. No build may take those for its own.
inline bool is_run_data(std::string_view file) { return file.ends_with(".gcda"); }

/// What debug information should call `root`: ".", so that results serve any checkout, unless a
/// flag maps it or a tool will need the real path.
std::string debug_root(const CompileSetup& setup, const std::string& root, bool reproducible);

}  // namespace kninja

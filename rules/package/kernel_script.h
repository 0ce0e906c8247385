// The CMake script that compiles one kernel of an exported tree.
//
// A script, not a target's options: it runs the compiler with no shell between, in the mirror of
// the project's root, so flags and relative paths need no translation and no text is interpreted.
#pragma once

#include <map>

#include "rules/compile/compile.h"
#include "rules/elf/object_file.h"
#include "rules/package/tree_layout.h"

namespace kninja {

/// Generated files, by their place in the tree.
using TreeTexts = std::map<std::string, std::string>;

struct ExportedKernel {
  Kernel kernel;
  CompileSetup setup;
  Strings exports;
  bool headers_see_variant = false;

  // For a kernel above the baseline ISA. nm shows no references, so these are from kninja's object.
  Strings offered;         ///< Inline code that other objects may need from it.
  Strings private_tables;  ///< Inline data that leads to its code.
};

/// Fills in those two.
void note_isa_symbols(const ObjectFile& settled, ExportedKernel& exported);

/// Adds "<stem>.cmake", and the files beside it that it needs.
Error add_kernel_script(const ExportedKernel& exported, const std::string& stem,
                        const TreeLayout& layout, TreeTexts& texts);

/// Adds "<source>.cmake", which compiles generated C or assembly, at the top of the tree.
void add_generated_script(const std::string& source, TreeTexts& texts);

/// The macros by which a header could depend on the kernel's variant.
Strings variant_macros(const Kernel& kernel);

}  // namespace kninja

// The files that an assembler pulls in, which no compiler lists.
#pragma once

#include <optional>

#include "toolchains/support/text.h"

namespace kninja {

/// What the asm statements of a source, as it is written, may do.
struct AssemblyUse {
  bool names_file = false;   ///< One has .incbin or .include, or may put one together.
  bool is_computed = false;  ///< A macro has a hand in the text of one.
};
AssemblyUse assembly_use(std::string_view source);

/// Whether the text has ".incbin" or ".include", in any case.
bool mentions_file_directive(std::string_view text);

/// Whether the text defines one of the assembler's macros, or repeats lines with an argument.
bool has_assembler_macro(std::string_view text);

/// The assembly text in preprocessed source: its string literals, joined as the compiler does.
std::string inline_assembly(std::string_view preprocessed);

/// The files that .incbin and .include name in assembly text. Nothing if a name is not plain, or if
/// the assembler's own macros could spell such a directive.
std::optional<Strings> assembler_files(std::string_view assembly);

}  // namespace kninja

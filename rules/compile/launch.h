// What may be compiled on another machine, and how its object shows which compiler made it.
#pragma once

#include "rules/compile/compile.h"

namespace kninja {

/// C and C++ whose flags mean the same on any machine, and whose output is machine code.
bool can_compile_elsewhere(const CompileSetup& setup);

/// Also without -Werror: a warning sends the compile back here anyway.
Strings without_preprocessor_flags(const Command& command);

/// The compiler's version as the object records it and, from gcc, the options that it really used.
/// Those are taken out of `object`, since no local compile has them. Empty if it does not say.
std::string take_compiler_mark(std::string& object);

/// Drops the lines in which distcc, icecream or sccache speak of themselves.
std::string without_launcher_notes(std::string_view output);

}  // namespace kninja

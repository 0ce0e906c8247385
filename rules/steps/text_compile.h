// Cuts a compile of C or C++ in two: the preprocessor, and programs that read only its text.
//
// The object is the same unless something records a column, which expanding a macro moves, or the
// preprocessor alone sees other macros than the compiler does. So only the calls and texts that
// rule both out are cut.
#pragma once

#include "toolchains/flags/command.h"

namespace kninja {

struct TextCompile {
  Strings preprocess;  ///< Also writes the call's depfile.
  Strings question;    ///< Has the driver print the programs that would compile the text.
  std::string source;
  std::string output;  ///< The call's own.
};

/// `text` ends in .i or .ii. The programs will write `object`.
std::optional<TextCompile> cut_at_text(Dialect dialect, const Strings& argv,
                                       const std::string& text, const std::string& object);

/// From the answer to the question: the compiler proper, and perhaps an assembler. Empty if it
/// names anything else.
std::vector<Strings> programs_for_text(std::string_view printed, const std::string& text,
                                       const std::string& object);

/// Whether the text, by itself, compiles to what its source does.
bool means_the_same(std::string_view preprocessed);
/// And to the same bytes.
bool text_gives_same_object(std::string_view preprocessed);
/// gcc marks what a system header's macro expands to as that header's code, and would then say
/// nothing of a fault such as `int x = NULL`. This takes those marks out.
std::string with_macros_as_own_code(std::string_view preprocessed);
/// clang names a type that has no name by its line and column.
bool records_columns(std::string_view object);

}  // namespace kninja

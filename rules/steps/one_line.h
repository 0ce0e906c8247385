// Takes the line numbers out of preprocessed text, so that code which has only moved compiles to
// the same bytes.
#pragma once

#include "toolchains/support/text.h"

namespace kninja {

/// The number that every line is given. It shows where such text was compiled.
inline constexpr std::string_view kOneLine = "987651";

/// The same tokens, in the same files and columns. Nothing if the code can ask for its own line.
std::optional<std::string> on_one_line(std::string_view preprocessed);

/// Whether each line of `some` diagnostics is in `all`, but for its numbers.
bool says_no_more(std::string_view some, std::string_view all);

}  // namespace kninja

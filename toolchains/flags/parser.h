// Turns words into arguments, by the option tables. Only Command uses it.
#pragma once

#include "toolchains/flags/command.h"

namespace kninja::options {

/// Adds the files that it opens to `opened`.
std::vector<Argument> parse_arguments(Dialect dialect, const Strings& words, const FileReader& read,
                                      Strings& opened);

}  // namespace kninja::options

// Whether __FILE__ can put the path of one of the project's files into a compile's result.
#pragma once

#include <optional>

#include "toolchains/support/text.h"

namespace kninja {

/// The macros that these headers of the toolchain define, in any branch, and that can lead to
/// __FILE__. Nothing if the headers ask for the name of the file that uses them in another way.
std::optional<Strings> macros_that_give_paths(const Strings& texts);

/// Whether one of the project's files, or its command line, has any of these names, or __FILE__ or
/// its kin, outside comments and strings.
bool asks_for_path(std::string_view text, const Strings& macros);

/// Whether preprocessed text has a path within one of the folders in its code, or asks for one.
bool shows_path(std::string_view preprocessed, const Strings& folders);

}  // namespace kninja

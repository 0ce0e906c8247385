// The C that finds a library's constants by name and maps its side file.
#pragma once

#include "rules/constants/embed.h"

namespace kninja {

/// C99 with GNU attributes. `side_file` is the name that the library looks for beside itself.
std::string constants_source(const std::string& library, const Constants& constants,
                             const std::string& side_file, bool has_segments = false);

/// The definition of kninja_device_binary, which may be repeated.
std::string_view device_binary_type();

enum class Audience : uint8_t { Caller, Kernel };
/// The part of the library's header that declares all of this.
std::string constants_declarations(const std::string& library, const Constants& constants,
                                   Audience audience);

}  // namespace kninja

// The C that makes a generator's output callable.
#pragma once

#include "rules/compile/compile.h"
#include "rules/elf/object_file.h"

namespace kninja {

/// Starts the names that glue exports, so that no name of the user's meets another in its C.
inline constexpr std::string_view kGlueEntry = "kninja_entry";

struct Glue {
  std::string source;
  std::string prototypes;
};

/// Puts the kernel's symbol in place of kGlueEntry, and makes all else private but a runtime's
/// own interface. Returns what the object then exports, sorted.
Strings settle_glue(ObjectFile& object, const Kernel& kernel);

/// Makes one object of the glue in `source` and, unless it is empty, of the object `generated`.
Strings glue_command(const CompileSetup& setup, const std::string& source,
                     const std::string& generated, const std::string& output);

}  // namespace kninja

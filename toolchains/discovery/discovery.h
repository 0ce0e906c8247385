// Finds the compiler for a language, and hands its probe to the file for its family.
#pragma once

#include "toolchains/support/toolchain.h"

namespace kninja {

/// The compiler or interpreter that the environment selects. The error says what to install.
Expected<Strings> locate_compiler(Language language, const Environment& environment,
                                  Prober& prober);

/// Whether it names kninja-cc, ccache or sccache.
bool is_cache_name(std::string_view path);

Expected<Toolchain> probe(const ToolRequest& request, Prober& prober);

/// Environment variables that change what the language's compiler produces.
Strings compiler_variables(Language language);

}  // namespace kninja

// The first look at a kernel, at its text alone: can it share a batch, and with whom?
#pragma once

#include <set>

#include "rules/compile/compile.h"
#include "rules/source/tokens.h"
#include "rules/spec/reason.h"

namespace kninja {

using OwnedNames = std::set<std::string, std::less<>>;

/// A source in three parts: leading #defines, the directives up to its last #include (the
/// prelude, which a batch has once), and the body.
struct Outline {
  Reason obstacle;  ///< Why it compiles alone. If set, the rest means nothing.
  std::vector<Macro> leading;
  std::vector<Directive> prelude;
  size_t body_offset = 0;
  size_t body_line = 1;
  OwnedNames body_macros;  ///< Defined or undefined in the body.
  OwnedNames tested;       ///< Named in the body's conditionals.
};

Outline make_outline(const Kernel& kernel);

/// Why no kernel with this setup can be batched. Line tables are no obstacle for a library that
/// is loaded as it is built, since Inductor asks for them by default.
Reason setup_obstacle(const CompileSetup& setup, bool is_replaceable);

/// Equal for kernels of one setup whose preludes read the same files.
std::string prelude_group(const Kernel& kernel, const Outline& outline);

/// Equal for kernels of one setup that can be tried together, though their preludes may differ.
std::string mixed_group(const Kernel& kernel, const Outline& outline, Language language);

/// The name of a macro, without its parameters.
std::string_view bare_name(const Macro& macro);

}  // namespace kninja

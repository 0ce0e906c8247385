// Gives a compiled kernel's symbols their final names and visibility.
//
// The entry is renamed here, not by a macro, which would also rewrite headers. And what a kernel's
// own source defines inline stays its own: two kernels may each have a different "struct Acc", and
// the variants of one source differ in all of their code.
#pragma once

#include "rules/compile/compile.h"
#include "rules/elf/object_file.h"
#include "rules/source/tokens.h"

namespace kninja {

/// The types, functions and variables that the text declares, as far as that shows before
/// preprocessing.
NameSet names_declared_in(std::string_view text);

/// The name under which a strong symbol of the kernel is exported. Empty if it is private.
std::string exported_name(const Kernel& kernel, const std::string& symbol);

/// Whether the compiler made the symbol up for use within one object, though it is global.
bool is_compiler_internal(std::string_view symbol);

/// Whether an inline function or variable from a header is private to each variant. Variables are
/// so only if a header depends on the variant's macros.
bool is_private_to_variant(const ObjectFile& object, const ObjectFile::Symbol& symbol,
                           bool headers_see_variant);

/// Whether an inline function or variable is, or leads to, code. In a build for more than the
/// baseline ISA it is private, since another file's callers may run where it cannot.
bool leads_to_code(const ObjectFile& object, const ObjectFile::Symbol& symbol);

struct Privacy {
  bool headers_see_variant = false;
  bool above_baseline = false;
};

/// For a kernel compiled alone. Returns the strong symbols that it exports, sorted.
Expected<Strings> settle_exports(ObjectFile& object, const Kernel& kernel, Privacy privacy);

/// In a batch's object, the name of an export that an earlier member has too. They are then for
/// different libraries.
std::string repeated_export(const std::string& name, size_t member);

/// Turns a batch's object into one with only the members that export `wanted`. The code and data
/// of the others shrink to nothing, and nothing of theirs can be linked to. GPU code stays.
struct MemberExport {
  size_t member;
  std::string name;
};
void keep_only(ObjectFile& object, const std::vector<MemberExport>& wanted);

}  // namespace kninja

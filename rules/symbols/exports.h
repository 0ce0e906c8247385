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

/// The name under which a strong symbol of the kernel is exported. Empty if it is private.
std::string exported_name(const Kernel& kernel, const std::string& symbol);

/// Whether the compiler made the symbol up for use within one object, though it is global.
bool is_compiler_internal(std::string_view symbol);

/// Whether an inline function or variable is, or leads to, code. In a build for more than the
/// baseline ISA it is private, since another file's callers may run where it cannot.
bool leads_to_code(const ObjectFile& object, const ObjectFile::Symbol& symbol);

struct Privacy {
  bool headers_see_variant = false;
  bool above_baseline = false;
};

/// What a source declares, as far as that shows before preprocessing. Points into its text.
struct SourceNames {
  NameSet names;
  NameSet namespaces;
  NameSet with_inline_data;  ///< Those of `names` that can be, or hold, an inline variable.
  bool has_more = false;     ///< A macro may declare others.
};
SourceNames read_source_names(std::string_view text);

/// Who can use a kernel's copy of an inline function or variable.
enum class Exposure : uint8_t {
  Everyone,  ///< As the linker would have it: one copy serves all files.
  /// The kernel uses its own copy. Another file, which may only declare the template that this one
  /// instantiates, can use it too.
  KernelFirst,
  Kernel,
};

/// `own` is of the kernel's source, and `symbol` has the name that it has outside a batch.
Exposure exposure_of(const ObjectFile& object, const ObjectFile::Symbol& symbol,
                     const Kernel& kernel, const SourceNames& own, Privacy privacy);

/// For a kernel compiled alone. Returns the strong symbols that it exports, sorted.
Expected<Strings> settle_exports(ObjectFile& object, const Kernel& kernel, Privacy privacy);

/// The functions that run on load: those that register GPU code, or else all the others.
std::vector<uint32_t> initializers(const ObjectFile& object, bool registering);

/// In a batch's object, the name of an export that an earlier member has too. They are then for
/// different libraries.
std::string repeated_export(const std::string& name, size_t member);

/// In a batch's object, the name of the local pointers to what a member instantiates explicitly.
/// keep_only() takes it like the name of an export.
std::string instance_root(size_t member);

/// Turns a batch's object into one with only the members that export `wanted`. The code and data
/// of the others shrink to nothing, and nothing of theirs can be linked to. GPU code stays,
/// and is registered under addresses that no other object has.
struct MemberExport {
  size_t member;
  std::string name;
};
void keep_only(ObjectFile& object, const std::vector<MemberExport>& wanted);

}  // namespace kninja

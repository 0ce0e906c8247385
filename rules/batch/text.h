// The translation unit of a batch: the headers once, then each member's body at global scope.
//
// It is written twice. The survey is only preprocessed, to be read; there the macros that differ
// between members, and those that count or depend on position, are poisoned, so any use of them
// shows. The batch proper is compiled.
#pragma once

#include <functional>

#include "rules/batch/member.h"

namespace kninja {

/// In a survey these stand around each body, and then around the trial of its renamings.
inline constexpr std::string_view kMemberBegin = "kninja_begin";
inline constexpr std::string_view kMemberEnd = "kninja_end";
/// Followed by the name of the macro.
inline constexpr std::string_view kPoison = "kninja_poisoned_";
inline constexpr std::string_view kBuiltin = "__builtin_";
/// What diagnostics call the prelude.
inline constexpr std::string_view kPreludeName = "<includes>";

/// And the macros that kninja defines for one member.
inline constexpr std::string_view kDefinesName = "<defines>";

struct BatchText {
  std::vector<Macro> macros;  ///< For the command line.
  std::string text;
};

/// Gives the path to write for a quoted #include of a kernel.
using IncludeResolver = std::function<std::string(const Kernel&, const std::string& name)>;

/// The members' preludes one after another, without the #include lines that repeat.
std::string prelude_text(const Members& members, const IncludeResolver& resolve);

/// It ends with those of the `asked` names that the compiler knows as builtins, as they are or
/// after kBuiltin.
BatchText survey_text(const Members& members, const std::string& prelude, const OwnedNames& asked);
BatchText batch_text(const Members& members, const std::string& prelude);

/// The macros, from the manifest or the top of a source, that are not the same for all members.
OwnedNames varying_macros(const Members& members);

/// Groups the members by what they define these macros to be.
std::vector<Members> split_by_macros(const Members& members, const OwnedNames& names);

/// Groups the members by a key, in the order of their first members.
std::vector<Members> split_by(const Members& members,
                              const std::function<std::string(Member*)>& key);

/// Where `name` stands in the member's body unqualified and outside directives, if it does so just
/// once and is followed by '('.
std::optional<size_t> sole_occurrence(const Member& member, std::string_view name);

}  // namespace kninja

// The translation unit of a batch.
//
// It is written twice. The survey is only preprocessed, to be read; there the macros that differ
// between members, and those that count or depend on position, are poisoned, so any use of them
// shows. The batch proper is compiled.
#pragma once

#include <functional>

#include "rules/batch/member.h"

namespace kninja {

inline constexpr std::string_view kMemberBegin = "kninja_begin";
inline constexpr std::string_view kMemberEnd = "kninja_end";
/// Followed by the name of the macro.
inline constexpr std::string_view kPoison = "kninja_poisoned_";
/// What diagnostics call the prelude.
inline constexpr std::string_view kPreludeName = "<includes>";

/// And the macros that kninja defines for one member.
inline constexpr std::string_view kDefinesName = "<defines>";

struct BatchText {
  std::vector<Macro> macros;  ///< For the command line.
  std::string text;
};

/// Gives the path to write for a quoted #include of the first member.
using IncludeResolver = std::function<std::string(const std::string& name)>;

BatchText survey_text(const Members& members, const IncludeResolver& resolve);
BatchText batch_text(const Members& members, Language language, const IncludeResolver& resolve);

/// The macros, from the manifest or the top of a source, that are not the same for all members.
OwnedNames varying_macros(const Members& members);

/// Groups the members by what they define these macros to be.
std::vector<Members> split_by_macros(const Members& members, const OwnedNames& names);

/// Where `name` stands in `body` unqualified and outside directives, if it does so just once and
/// is followed by '('.
std::optional<size_t> sole_occurrence(std::string_view body, std::string_view name);

}  // namespace kninja

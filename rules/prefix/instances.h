// Template instances that are made at the end of a prefix, not at the end of each source.
//
// They are the same unless the rest of the source declares something that making them would have
// found. See "Sharing template instances" in docs/prefixes.md.
#pragma once

#include <optional>

#include "toolchains/support/fields.h"
#include "toolchains/support/text.h"

namespace kninja {

/// The plug-in, rules/embedded/files/instantiate.cpp, acts when the compiler has read this.
inline constexpr std::string_view kEndOfPrefix = "extern int kninja_end_of_prefix;\n";

/// Names at global scope that the rest of a source must not add to. Each list is sorted.
struct TakenNames {
  Strings functions;   ///< The instances looked these up there, or may have.
  Strings classes;     ///< The prefix declares these, and may leave them incomplete.
  Strings namespaces;  ///< The prefix's own.

  KNINJA_FIELDS(functions, classes, namespaces)
};

/// What to append to a preprocessed prefix: for each function that it may call, an overload that is
/// never chosen, but leaves a class behind if it is considered.
std::string decoys_for(std::string_view prefix);

/// `classes` is what -fdump-lang-class wrote for the prefix and its decoys. Nothing if that does
/// not show the one decoy that is sure to be considered.
std::optional<TakenNames> taken_names(std::string_view prefix, std::string_view classes);

/// Why a source cannot use the instances, or "". `rest` is all that follows the prefix,
/// preprocessed.
std::string instances_obstacle(const TakenNames& taken, std::string_view rest);

}  // namespace kninja

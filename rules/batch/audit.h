// The last check of a batch: its object's symbols and relocations, which show what tokens cannot.
#pragma once

#include "rules/batch/member.h"
#include "rules/symbols/exports.h"

namespace kninja {

struct AuditContext {
  Language language = Language::Cpp;
  Privacy privacy;
  OwnedNames set_once;                ///< See HeaderState::set_once().
  bool shares_gpu_resources = false;  ///< See gpu_resources.h.
};

/// Proves that the members share no state, run nothing on load, do not refer to each other and
/// show no trace of the batch. Then gives the symbols the names that they have alone, and returns
/// each member's exports. Otherwise gives an obstacle to the members at fault, or to all, and
/// returns nothing.
std::optional<std::vector<Strings>> audit_batch(ObjectFile& object, const Members& members,
                                                const AuditContext& context);

}  // namespace kninja

// The variables that the user's headers give each file a copy of, and who can reach them.
//
// The audit proves from the object that members share none in host code; finding them here saves
// that compile. GPU code cannot be audited, so there this is the check.
#pragma once

#include <unordered_map>

#include "rules/batch/outline.h"
#include "rules/source/declarations.h"
#include "rules/source/preprocessed.h"

namespace kninja {

/// Points into the tokens and the declarations.
class HeaderState {
 public:
  HeaderState(const Preprocessed& unit, const std::vector<Declaration>& declarations,
              Language language);

  /// Why a member that mentions `name` must compile alone.
  Reason reason_to_avoid(std::string_view name) const;
  bool has_variables() const { return !reasons_.empty(); }
  /// Why every member must.
  const Reason& obstacle() const { return obstacle_; }

  /// The class templates with a static member that nothing which a header runs for each file can
  /// name, directly or not. Such a member is set once in a program, however many files there are.
  const OwnedNames& set_once() const { return set_once_; }

 private:
  bool is_device(const Declaration& declaration) const;
  bool is_variable(const Declaration& declaration, const Name& name) const;
  void find_variables(const Declaration& declaration);
  void spread_device_state();
  void find_set_once();

  const Tokens& tokens_;
  Language language_;
  std::vector<const Declaration*> declarations_;
  std::vector<std::pair<const Declaration*, Reason>> device_state_;
  std::unordered_map<std::string_view, Reason> reasons_;
  NameSet functions_;               ///< Those that are defined.
  bool has_mutable_field_ = false;  ///< If a class has one, a const object may change.
  OwnedNames set_once_;
  Reason obstacle_;
};

}  // namespace kninja

// What the shared headers of a batch declare and do, as far as it can make a member behave
// differently there than alone.
#pragma once

#include <unordered_map>

#include "rules/batch/outline.h"
#include "rules/source/declarations.h"
#include "rules/source/preprocessed.h"

namespace kninja {

/// What the headers' text, before preprocessing, does with macros.
struct HeaderMacros {
  OwnedNames defined;
  std::string obstacle;  ///< Why no kernel with these headers can be batched, or "".
  OwnedNames seen;       ///< Those of the `watched` names that it refers to.

  /// A vendor's header is read for directives alone; its code has many short names in branches
  /// that are off, and the survey's poison shows the uses in those that are on.
  void scan(std::string_view text, bool vendor, const OwnedNames& watched);
};

enum class Caller : uint8_t { Nobody, Vendor, User };

/// For one preprocessor pass. Points into its tokens.
class HeaderFacts {
 public:
  /// The headers are the tokens before `end`.
  HeaderFacts(const Preprocessed& unit, size_t end, Language language);

  size_t count_uses(std::string_view name) const;

  /// The declaration of `name` that a member's own would meet if it stood at global scope, with the
  /// `opened` namespaces visible there. Null if there is none.
  const Declaration* visible(std::string_view name, const NameSet& opened) const;
  bool has_function(std::string_view name) const;
  bool has_namespace(std::string_view name) const;

  /// Whether `name` occurs just once: as a plain prototype with C linkage in the user's own header.
  bool only_prototypes(std::string_view name) const;

  /// Whose template calls `name` unqualified, so that a function declared later, found through
  /// its arguments, could take the call. Inside a member's namespace it would not be found.
  Caller late_caller(std::string_view name) const;

  /// The global functions that such a call reaches only through a type at global scope.
  const OwnedNames& found_through_global_types() const { return global_hooks_; }

  /// Whether the user's headers have a class or an enum at global scope, and whether one of those
  /// might convert to a number. Only an argument of such a type leads a late call to that scope.
  bool has_global_types() const { return has_global_types_; }
  bool has_converting_types() const { return has_converting_types_; }
  bool is_global_class(std::string_view name) const;

  /// Whether a header has this very typedef, of built-in types alone.
  bool repeats_typedef(const Declaration& declaration, std::string_view name) const;

  /// Why a member that mentions `name` must compile alone, or "".
  std::string_view hazard_behind(std::string_view name) const;
  /// Whether a header can learn the name of the function that calls it, as no namespace changes.
  bool reads_callers_names() const { return reads_callers_names_; }
  /// Why every member must, or "".
  const std::string& obstacle() const { return obstacle_; }

 private:
  const Declaration* declaration_at(size_t token) const;
  bool declares_locally(size_t token) const;
  Caller late_caller_before(std::string_view name, size_t limit) const;
  bool is_device(const Declaration& declaration) const;
  void add_mentioned_tags();
  bool has_word(const Declaration& declaration, Words words) const;
  void note_global_type(const Declaration& declaration);
  void find_hazards(const Declaration& declaration);
  void taint(const Declaration& declaration, const std::string& reason, bool spreads);
  void find_global_hook(const Declaration& declaration);

  const Preprocessed& unit_;
  const Tokens& tokens_;
  Language language_;
  std::vector<Declaration> declarations_;
  std::unordered_map<std::string_view, std::vector<uint32_t>> uses_;
  std::unordered_multimap<std::string_view, std::pair<const Declaration*, NameKind>> declared_;
  std::unordered_multimap<std::string_view, std::string_view> opens_;  ///< Namespace to namespace.
  std::unordered_map<std::string_view, std::string> tainted_;
  std::unordered_map<std::string_view, std::string> directly_tainted_;
  bool reads_callers_names_ = false;
  OwnedNames global_hooks_;
  bool has_global_types_ = false;
  bool has_converting_types_ = false;
  std::string obstacle_;
};

}  // namespace kninja

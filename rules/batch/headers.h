// What the shared headers of a batch say, as far as it decides which names a member may have.
#pragma once

#include "rules/batch/header_state.h"
#include "rules/batch/header_words.h"

namespace kninja {

/// For one preprocessor pass. Points into its tokens.
class HeaderFacts {
 public:
  /// The headers are the tokens before `end`.
  HeaderFacts(const Preprocessed& unit, size_t end, Language language);

  WordUses uses(std::string_view name) const;
  /// Whether the headers have a namespace `name` directly inside `parent`, or with none, anywhere.
  bool has_namespace(std::string_view name, std::optional<std::string_view> parent = {}) const;

  /// Whether `name` occurs only where the user's own headers declare it in the namespace `space`,
  /// as a function or variable that they do not define.
  bool only_announces(std::string_view name, std::string_view space) const;
  /// Whether `name` is a host function's template with external linkage, and occurs only where the
  /// headers declare or define it.
  bool never_uses_template(std::string_view name) const;
  /// If so, the audit is likely to find that two members have settings for one kernel.
  bool may_configure_static_kernel() const { return has_static_kernel_ && configures_kernels_; }
  bool has_gpu_kernel(std::string_view name) const;
  /// Whether the headers have a typedef of this name at global scope.
  bool has_typedef(std::string_view name) const;

  /// Whether the user's headers can turn a type's name into text, or the name of their caller.
  bool reads_type_names() const { return reads_type_names_; }
  bool reads_callers_names() const { return reads_callers_names_; }

  const HeaderState& state() const { return state_; }
  /// Why no member can be batched.
  const Reason& obstacle() const { return obstacle_; }

 private:
  void read_pragma_words(std::string_view pragma);
  void read_users_word(size_t at, size_t end);

  const Preprocessed& unit_;
  const Tokens& tokens_;
  std::vector<Declaration> declarations_;
  HeaderWords words_;
  HeaderState state_;
  std::unordered_multimap<std::string_view, std::pair<const Declaration*, const Name*>> declared_;
  bool reads_type_names_ = false;
  bool reads_callers_names_ = false;
  bool has_static_kernel_ = false;
  bool configures_kernels_ = false;
  Reason obstacle_;
};

}  // namespace kninja

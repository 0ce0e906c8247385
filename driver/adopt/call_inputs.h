// Finds all that a call's result depends on, besides what is in its key.
#pragma once

#include "driver/adopt/call_runner.h"
#include "driver/inputs/observer.h"

namespace kninja {

/// Make it before the compile starts.
class CallInputs {
 public:
  CallInputs(const Recipe& recipe, CallRunner& runner, SearchReport search, DigestCache& digests);

  /// Notes where the compiler would find a precompiled header of the project's own. Returns whether
  /// there is one.
  bool add_own_pch(std::string_view source_text);

  /// After the compile, which read `files`. Also fills in what `result` says of paths and of -MMD.
  /// `shows_paths` is set if __FILE__ is known to show a root.
  Error add_compile(const Strings& files, bool shows_paths, CallResult& result);
  void add_diagnostics(std::string_view text);
  void add_variable(const std::string& name);

  /// Why the result must not be stored, if there is a reason.
  const Reason& refusal() const { return observer_.refusal(); }
  bool distrusts_prefix() const { return observer_.distrusts_prefix(); }
  /// Call it before add_compile(), if the compile had a shared prefix and listed these files.
  void add_prefix(const Prefix& prefix, const Strings& listed);
  uint64_t text_size() const { return observer_.text_size(); }
  /// With their roots hidden.
  Inputs inputs() const;

 private:
  Error add_pch_headers(Strings& files);
  Expected<const std::string*> expansion();
  Error add_expanded();
  bool may_ask_for_path() const;
  bool names_a_root(const CallResult& result) const;
  Error add_place(bool shows_paths, CallResult& result);
  std::optional<Strings> user_headers(const Strings& files) const;

  const Recipe& recipe_;
  const Call& call_;
  CallRunner& runner_;
  SearchReport search_;
  Observer observer_;
  Strings precompiled_;
  Strings probed_by_prefix_;
  Scans scans_;
  Strings own_pch_;
  std::optional<std::string> expansion_;
};

}  // namespace kninja

// The outcomes of compiler calls, counted, and put in words and in JSON.
#pragma once

#include <llvm/Support/JSON.h>

#include <map>

#include "driver/adopt/outcome.h"
#include "driver/pipeline/costs.h"

namespace kninja {

/// Why the call was passed through, or its result not stored.
std::string reason_text(const Outcome& outcome);

class CallTally {
 public:
  explicit CallTally(const std::vector<Outcome>& outcomes);

  /// Of calls that compile a source.
  size_t total() const { return cached_ + compiled_ + passed_; }
  size_t cached() const { return cached_; }

  /// Lines: the counts, then the reasons. None if there was no call.
  Strings counts() const;
  /// Those, with warnings and advice, for standard error. `path_switch` is what maps paths, or
  /// empty if they are mapped already.
  std::string summary(std::string_view path_switch) const;
  /// What `wrap --report` writes.
  llvm::json::Object json() const;

 private:
  struct Reason {
    size_t count = 0;
    std::string first_detail;
    bool has_other_details = false;
  };
  using Reasons = std::map<PassReason, Reason>;

  void add(const Outcome& outcome);
  static void add_reason(Reasons& reasons, const Outcome& outcome);
  static Strings reason_lines(std::string_view what, const Reasons& reasons);
  std::string path_advice(std::string_view path_switch) const;

  size_t cached_ = 0;
  size_t compiled_ = 0;  ///< The failed ones too.
  size_t passed_ = 0;
  size_t failed_ = 0;
  size_t retried_ = 0;
  size_t from_remote_ = 0;
  size_t prefixes_used_ = 0;
  size_t prefixes_made_ = 0;
  size_t holding_paths_ = 0;
  size_t missed_for_paths_ = 0;
  int64_t saved_microseconds_ = 0;
  StepCounts steps_;
  bool saw_cuda_ = false;
  Reasons passed_for_;
  Reasons unstored_for_;
  Reasons other_calls_;  ///< Those that compile no source.
  std::string first_warning_;
};

}  // namespace kninja

#include "driver/cli/call_tally.h"

#include "driver/cli/reports.h"

namespace kninja {
namespace {

struct ReasonWords {
  const char* key;  ///< In JSON.
  const char* text;
};

ReasonWords words_for(PassReason reason) {
  switch (reason) {
    case PassReason::Link:
      return {"link", "linking"};
    case PassReason::Preprocess:
      return {"preprocess", "only preprocessing"};
    case PassReason::Query:
      return {"query", "a question to the compiler"};
    case PassReason::StandardStream:
      return {"standard_stream", "standard input, or an output that is no regular file"};
    case PassReason::ConfigureProbe:
      return {"configure_probe", "a configure probe"};
    case PassReason::Modules:
      return {"modules", "modules"};
    case PassReason::SeveralSources:
      return {"several_sources", "several sources in one call"};
    case PassReason::Language:
      return {"language", "a language that is not cached"};
    case PassReason::Option:
      return {"option", "an option that cannot be cached"};
    case PassReason::Variable:
      return {"variable", "an environment variable that cannot be cached"};
    case PassReason::Compiler:
      return {"compiler", "a compiler that kninja does not know"};
    case PassReason::PrecompiledHeader:
      return {"precompiled_header", "making a precompiled header with clang"};
    case PassReason::NvccStep:
      return {"nvcc_step", "a step of nvcc's"};
    case PassReason::Cache:
      return {"cache", "the cache cannot be used"};
    case PassReason::Inputs:
      return {"inputs", "inputs that cannot be tracked"};
    case PassReason::None:
      break;
  }
  // A later version of kninja may share the log.
  return {"other", "another reason"};
}

std::string first_line_of(std::string_view text) {
  return printable(text.substr(0, text.find('\n')));
}

/// "5 cached (2 from the remote)". Notes with a count of 0 are left out.
std::string count_with_notes(size_t count, std::string_view what,
                             std::initializer_list<std::pair<size_t, const char*>> notes) {
  Strings parts;
  for (const auto& [number, text] : notes) {
    if (number != 0) parts.push_back(cat(std::to_string(number), " ", text));
  }
  return cat(std::to_string(count), " ", what,
             parts.empty() ? "" : cat(" (", join(parts, ", "), ")"));
}

}  // namespace

std::string reason_text(const Outcome& outcome) {
  return cat(words_for(outcome.reason).text, outcome.detail.empty() ? "" : ": ",
             first_line_of(outcome.detail));
}

CallTally::CallTally(const std::vector<Outcome>& outcomes) {
  for (const Outcome& outcome : outcomes) add(outcome);
}

void CallTally::add_reason(Reasons& reasons, const Outcome& outcome) {
  Reason& reason = reasons[outcome.reason];
  if (reason.count++ == 0) reason.first_detail = outcome.detail;
  reason.has_other_details |= outcome.detail != reason.first_detail;
}

void CallTally::add(const Outcome& outcome) {
  if (first_warning_.empty()) first_warning_ = trim(outcome.warning);
  saw_cuda_ |= outcome.is_cuda;
  count_steps(outcome.steps, steps_);
  if (!outcome.compiles) return add_reason(other_calls_, outcome);
  if (outcome.kind == Outcome::Kind::Passed) {
    ++passed_;
    return add_reason(passed_for_, outcome);
  }
  ++(outcome.kind == Outcome::Kind::Cached ? cached_ : compiled_);
  if (outcome.kind == Outcome::Kind::Compiled && outcome.reason != PassReason::None)
    add_reason(unstored_for_, outcome);
  failed_ += outcome.kind == Outcome::Kind::Failed ? 1 : 0;
  retried_ += outcome.kills > 0 ? 1 : 0;
  from_remote_ += outcome.from_remote ? 1 : 0;
  prefixes_used_ += outcome.used_prefix && outcome.kind != Outcome::Kind::Cached ? 1 : 0;
  prefixes_made_ += outcome.made_prefix ? 1 : 0;
  // A hit is no occasion for advice.
  holding_paths_ += outcome.holds_paths && outcome.kind != Outcome::Kind::Cached ? 1 : 0;
  missed_for_paths_ += outcome.missed_for_paths ? 1 : 0;
  saved_microseconds_ += outcome.saved_microseconds;
}

Strings CallTally::reason_lines(std::string_view what, const Reasons& reasons) {
  Strings lines;
  for (const auto& [value, reason] : reasons) {
    lines.push_back(cat(std::to_string(reason.count), " ", what, ": ", words_for(value).text,
                        reason.first_detail.empty() ? ""
                        : reason.has_other_details  ? ", such as: "
                                                    : ": ",
                        first_line_of(reason.first_detail)));
  }
  return lines;
}

Strings CallTally::counts() const {
  size_t others = 0;
  for (const auto& [value, reason] : other_calls_) others += reason.count;
  if (total() == 0) {
    if (others == 0) return {};
    return {cat(counted(others, "compiler call"), ", and none compiled a source")};
  }
  Strings lines = {
      cat(count_with_notes(cached_, "cached", {{from_remote_, "from the remote"}}), ", ",
          count_with_notes(compiled_, "compiled",
                           {{prefixes_used_, "with a shared prefix"}, {failed_, "failed"}}),
          ", ", std::to_string(passed_), " passed through",
          saved_microseconds_ <= 0 ? "" : "; saved " + seconds_text(saved_microseconds_))};
  if (!steps_.empty()) lines.push_back(step_counts_text(steps_));
  if (retried_ != 0)
    lines.push_back(cat(std::to_string(retried_), " killed for memory, and tried again"));
  append(lines, reason_lines("passed through", passed_for_));
  append(lines, reason_lines("not stored", unstored_for_));
  return lines;
}

std::string CallTally::path_advice(std::string_view path_switch) const {
  if (holding_paths_ == 0 && missed_for_paths_ == 0) return "";
  const std::string fact =
      missed_for_paths_ != 0
          ? cat(counted(missed_for_paths_, "call"),
                " missed only because the result holds the path of its folder")
          : cat(counted(holding_paths_, "result"),
                holding_paths_ == 1 ? " holds the path of its" : " hold the path of their",
                " folder, and will miss in any other");
  return path_switch.empty() ? cat("kninja: ", fact, ", even with paths mapped\n")
                             : cat("kninja: ", fact, "; ", path_switch,
                                   " leaves it out of __FILE__ and of -g's information\n");
}

std::string CallTally::summary(std::string_view path_switch) const {
  std::string text = first_warning_.empty() ? "" : first_warning_ + "\n";
  std::string_view start = "kninja: ";
  for (const std::string& line : counts())
    text += cat(std::exchange(start, "kninja:   "), line, "\n");
  return text + path_advice(path_switch);
}

llvm::json::Object CallTally::json() const {
  using llvm::json::Object;
  const auto by_key = [&](const Reasons& reasons) {
    Object object;
    for (const auto& [value, reason] : reasons) object[words_for(value).key] = reason.count;
    return object;
  };
  return Object{
      {"compiles",
       Object{
           {"total", total()}, {"cached", cached_}, {"compiled", compiled_}, {"passed", passed_}}},
      {"stages", stages_json(steps_, saw_cuda_)},
      {"prefixes", Object{{"made", prefixes_made_}, {"used", prefixes_used_}}},
      {"reasons", Object{{"passed", by_key(passed_for_)},
                         {"not_stored", by_key(unstored_for_)},
                         {"other_calls", by_key(other_calls_)}}},
      {"paths", Object{{"held", holding_paths_}, {"missed", missed_for_paths_}}},
      {"failed", failed_},
      {"from_remote", from_remote_},
      {"saved_ms", std::max<int64_t>(saved_microseconds_, 0) / 1000}};
}

}  // namespace kninja

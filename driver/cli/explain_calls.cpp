// kninja explain, for compiler calls: one, a database's, or those in the cache's log.
#include <set>

#include "driver/adopt/call_log.h"
#include "driver/base/interrupt.h"
#include "driver/cli/call_session.h"
#include "driver/cli/call_tally.h"
#include "driver/cli/calls.h"
#include "driver/database/call_job.h"

namespace kninja {
namespace {

enum class Tense : uint8_t { Past, Future };

std::string verdict_of(const Outcome& outcome, Tense tense) {
  const char* would = tense == Tense::Future ? "would be " : "";
  switch (outcome.kind) {
    case Outcome::Kind::Cached:
      return outcome.from_remote ? "cached, on the remote" : "cached";
    case Outcome::Kind::Compiled:
      return cat(would, "compiled", outcome.used_prefix ? ", with a shared prefix" : "");
    case Outcome::Kind::Failed:
      return "compiled, with errors";
    case Outcome::Kind::Passed:
      break;
  }
  return cat(would, "passed through");
}

std::string explanation(std::string_view name, const Outcome& outcome, Tense tense) {
  Strings notes;
  if (outcome.kind == Outcome::Kind::Passed) {
    notes.push_back(reason_text(outcome));
  } else if (outcome.kind != Outcome::Kind::Cached) {
    for (const std::string& change : outcome.changes) notes.push_back(printable(change));
    if (outcome.missed_for_paths) {
      notes.emplace_back(
          "another folder has a result that differs only in the path it holds; wrap's "
          "--map-paths leaves that path out");
    }
    if (notes.empty() && outcome.kind == Outcome::Kind::Compiled)
      notes.push_back(cat("the cache ", tense == Tense::Past ? "had" : "has", " nothing like it"));
    if (outcome.reason != PassReason::None) notes.push_back("not stored: " + reason_text(outcome));
  }
  std::string text = cat(name, ": ", verdict_of(outcome, tense), "\n");
  for (const std::string& note : notes) text += cat("  ", note, "\n");
  return text;
}

std::string name_of_call(const Outcome& outcome) {
  const std::string& path = outcome.source.empty() ? outcome.output : outcome.source;
  return path.empty() ? "the call" : shown_path(outcome.directory, path);
}

/// The latest outcome of each compile, newest first.
std::vector<Outcome> latest_compiles(std::vector<Outcome> log) {
  std::ranges::reverse(log);
  std::set<Strings> seen;
  std::vector<Outcome> latest;
  for (Outcome& outcome : log) {
    if (outcome.compiles && outcome.reason != PassReason::ConfigureProbe &&
        seen.insert({outcome.directory, outcome.source, outcome.output}).second)
      latest.push_back(std::move(outcome));
  }
  return latest;
}

bool concerns_folder(const Outcome& outcome, const std::string& folder) {
  const std::string start = folder.ends_with('/') ? folder : folder + "/";
  return (absolute_path(outcome.directory) + "/").starts_with(start) ||
         absolute_path(join_path(outcome.directory, outcome.source)).starts_with(start);
}

}  // namespace

Expected<int> explain_call_command(const Invoker& invoker, const Strings& argv) {
  KNINJA_ASSIGN(const Environment environment, environment_for_calls(invoker.environment));
  KNINJA_ASSIGN(const Outcome outcome, foresee_call({argv, environment}));
  write_to_stdout(explanation(name_of_call(outcome), outcome, Tense::Future));
  return 0;
}

Expected<int> explain_database_command(const Invoker& invoker, const std::string& path) {
  KNINJA_ASSIGN(const std::vector<ListedCall> listed_calls, read_database(path));
  KNINJA_ASSIGN(const Environment environment, environment_for_calls(invoker.environment));
  int status = 0;
  for (const ListedCall& listed : listed_calls) {
    const CallJob job = make_call_job(listed, false);
    if (Expected<Outcome> outcome = foresee_job(job, environment)) {
      write_to_stdout(explanation(job.name, *outcome, Tense::Future));
    } else {
      write_to_stdout(
          cat(job.name, ": cannot be compiled\n  ", llvm::toString(outcome.takeError()), "\n"));
      status = kFailed;
    }
    KNINJA_TRY(check_interrupt());
  }
  return status;
}

bool explain_recent_calls(const Invoker& invoker) {
  const std::optional<StoreLocation> store = value_of(locate_store(invoker.environment, ""));
  if (!store) return false;
  std::vector<Outcome> calls = latest_compiles(recent_outcomes(*store));
  if (calls.empty()) return false;

  const std::string here = absolute_path(".");
  const auto is_elsewhere = [&](const Outcome& call) { return !concerns_folder(call, here); };
  if (std::ranges::all_of(calls, is_elsewhere)) {
    constexpr size_t kMostFromElsewhere = 100;
    calls.resize(std::min(calls.size(), kMostFromElsewhere));
    write_to_stdout("No recent call was made in this folder. These are the latest anywhere.\n");
  } else {
    std::erase_if(calls, is_elsewhere);
  }
  // What was made last is printed last, where it is still on the screen.
  std::ranges::reverse(calls);
  for (const Outcome& call : calls)
    write_to_stdout(explanation(name_of_call(call), call, Tense::Past));
  return true;
}

}  // namespace kninja

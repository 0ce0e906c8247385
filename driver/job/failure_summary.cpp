#include "driver/job/failure_summary.h"

#include <csignal>

namespace kninja {
namespace {

std::string_view between(std::string_view line, std::string_view before, std::string_view after) {
  const size_t end = after.empty() ? line.size() : line.rfind(after);
  const size_t begin = line.find(before);
  if (begin == std::string_view::npos || end == std::string_view::npos ||
      end < begin + before.size())
    return {};
  return line.substr(begin + before.size(), end - begin - before.size());
}

std::string problem_in_line(std::string_view line) {
  for (const std::string_view header :
       {between(line, "fatal error: ", ": No such file or directory"),
        between(line, "error: '", "' file not found")}) {
    if (!header.empty()) return cat("the header '", header, "' was not found");
  }
  for (const std::string_view mark :
       {"cannot find -l", "unable to find library -l", "library not found: "}) {
    if (const std::string_view name = between(line, mark, ""); !name.empty()) {
      return cat("the library '", name.substr(0, name.find(':')), "' was not found");
    }
  }
  for (const std::string_view path : {between(line, "cannot find ", ": No such file"),
                                      between(line, "cannot open ", ": No such file"),
                                      between(line, "no such file or directory: '", "'")}) {
    if (!path.empty()) return cat("the library '", path, "' was not found");
  }
  if (contains_any(line, {"No space left on device", "Disk quota exceeded"}))
    return "the disk is full";
  if (contains_any(line,
                   {"undefined reference to", "Undefined reference to", "undefined symbol: "}))
    return "a symbol is not defined anywhere";
  return "";
}

}  // namespace

bool ran_out_of_memory(const ProcessResult& run) {
  if (run.ok() || run.timed_out) return false;
  if (run.signal == SIGKILL || run.status == 128 + SIGKILL) return true;
  return std::ranges::any_of(split(run.err, "\n"), [](std::string_view line) {
    // Quoted source lines are indented, and a message about the source has its place in front.
    const bool about_source =
        line.starts_with(' ') ||
        contains_any(without_colors(line), {": warning: ", ": error: #", ": note: "});
    return !about_source &&
           contains_any(line, {"Killed signal terminated", "unable to execute command: Killed",
                               "signal 9", "virtual memory exhausted", "out of memory allocating",
                               "LLVM ERROR: out of memory"});
  });
}

std::string summarize_failure(const ProcessResult& run, std::string_view tool,
                              uint64_t time_limit_ms) {
  if (run.timed_out) {
    return cat("the ", tool, " ran past the time limit of ",
               formatted("%g s", static_cast<double>(time_limit_ms) / 1000));
  }
  if (ran_out_of_memory(run))
    return cat("the ", tool, " was killed, most likely for lack of memory");
  if (run.signal != 0) return cat("the ", tool, " died of signal ", std::to_string(run.signal));
  if (run.status == 0) return cat("the ", tool, " reported success but wrote no output");
  const std::string text = without_colors(run.err + run.out);
  for (const std::string_view line : split(text, "\n")) {
    if (std::string problem = problem_in_line(line); !problem.empty()) return problem;
    if (contains(line, ": error")) break;
  }
  return cat("the ", tool, " reported errors");
}

}  // namespace kninja

#include "driver/cli/progress.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "driver/database/call_job.h"

namespace kninja {
namespace {

size_t terminal_width() {
  winsize size{};
  return ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

Progress::Progress(const Invoker& invoker, const Plan& plan, int64_t start, std::string_view noun)
    : plan_(plan),
      terminal_(invoker.terminal),
      start_(start),
      messages_(
          invoker.colors(), [this](std::string_view text) { print(text); }, plan.root) {
  for (const Edge& edge : plan.edges) to_compile_ += edge.kernels;
  results_.events.push_back({"plan", "", start, now()});
  add(plan.cached);
  if (to_compile_ > 0 && !terminal_)
    print(cat("kninja: compiling ", std::to_string(to_compile_), " of ",
              counted(plan.total_kernels, noun), "\n"));
  if (!plan.edges.empty()) redraw();
}

Listener Progress::listener() {
  return {std::bind_front(&Progress::on_result, this), [this] { redraw(); }};
}

void Progress::clear() {
  if (std::exchange(drawn_, false)) write_to_stderr("\r\x1b[K");
}

void Progress::print(std::string_view text) {
  clear();
  write_to_stderr(text);
}

void Progress::redraw() {
  if (!terminal_) return;
  const std::string line =
      cat("[", std::to_string(done_), "/", std::to_string(to_compile_), "] ",
          done_ < to_compile_ || plan_.targets.empty() ? "compiling" : "linking", ", ",
          std::to_string(plan_.total_kernels - to_compile_), " cached, ",
          seconds_text((now() - start_) / 1000));
  write_to_stderr(cat("\r", line.substr(0, terminal_width() - 1), "\x1b[K"));
  drawn_ = true;
}

void Progress::add(const JobResult& result) {
  messages_.report(result);
  for (const KernelResult& kernel : result.kernels) {
    compiled_ += kernel.compiled && !kernel.is_support ? 1 : 0;
    saved_microseconds_ += kernel.compiled ? 0 : kernel.record.microseconds;
  }
  append(results_.libraries, result.libraries);
  append(results_.failures, result.failures);
  append(results_.events, result.events);
  for (const TraceEvent& event : result.events) count_steps(event.steps, steps_);
}

void Progress::on_result(const Edge& edge, const JobResult& result) {
  done_ += edge.kernels;
  if (!terminal_ && result.failures.empty() && !edge.uploads()) {
    const bool own = std::ranges::any_of(result.kernels, &KernelResult::compiled);
    print(cat(to_compile_ == 0
                  ? "kninja: "
                  : cat("[", std::to_string(done_), "/", std::to_string(to_compile_), "] "),
              edge.links()                        ? "linked "
              : own                               ? "compiled "
              : edge.job.starts_with(kCallPrefix) ? "found in the cache: "
                                                  : "another process compiled ",
              edge.description, "\n"));
  }
  add(result);
}

void Progress::summarize(const std::string& build_dir) {
  for (const Failure& failure : results_.failures)
    print(cat("kninja: error: ", failure.summary, "\n"));
  if (!results_.failures.empty()) return;
  print(slowest_text(results_.events, now() - start_));
  if (!steps_.empty()) print(cat("kninja: ", step_counts_text(steps_), "\n"));
  const std::string here = absolute_path(".") + "/";
  for (const Target& target : plan_.targets) {
    if (build_dir.empty()) break;
    const std::string path = join_path(build_dir, target.path);
    print(cat("kninja: ", path.starts_with(here) ? path.substr(here.size()) : path, "\n"));
  }
  print(cat(
      "kninja: ", std::to_string(compiled_), " compiled, ",
      std::to_string(plan_.total_kernels - compiled_), " cached",
      plan_.downloaded == 0 ? "" : cat(" (", std::to_string(plan_.downloaded), " from the remote)"),
      ", in ", seconds_text((now() - start_) / 1000), "; the cache saved ",
      seconds_text(static_cast<int64_t>(saved_microseconds_)), "\n"));
}

}  // namespace kninja

#include "driver/pipeline/costs.h"

namespace kninja {
namespace {

constexpr int64_t kSecond = 1'000'000'000;
constexpr int64_t kLongBuild = 10 * kSecond;
constexpr size_t kMostNamed = 3;

/// Nanoseconds, by name.
using Times = std::map<std::string, int64_t>;

std::vector<std::pair<std::string, int64_t>> longest(const Times& times) {
  std::vector<std::pair<std::string, int64_t>> sorted(times.begin(), times.end());
  std::erase_if(sorted, [](const auto& each) { return each.second < kSecond; });
  std::ranges::stable_sort(sorted, std::greater(), [](const auto& each) { return each.second; });
  sorted.resize(std::min(sorted.size(), kMostNamed));
  return sorted;
}

/// "cicc 25.0 s, ptxas 12.0 s".
std::string longest_text(const Times& times) {
  Strings parts;
  for (const auto& [name, time] : longest(times))
    parts.push_back(cat(name, " ", seconds_text(time / 1000)));
  return join(parts, ", ");
}

std::string subject_of(const TraceEvent& event) {
  const std::vector<std::string_view> names = split(event.detail, "\n");
  if (names.size() < 2) return printable(event.detail);
  return cat(printable(names[0]), " and ", counted(names.size() - 1, "other"), " in a batch");
}

}  // namespace

std::string seconds_text(int64_t microseconds) {
  const double seconds = static_cast<double>(microseconds) / 1e6;
  return formatted(seconds < 1 ? "%.2f s" : seconds < 100 ? "%.1f s" : "%.0f s", seconds);
}

void count_steps(const std::vector<StepRun>& steps, StepCounts& counts) {
  for (const StepRun& step : steps) {
    StepCount& count = counts[step.name];
    ++(step.how == StepRun::How::Cached ? count.cached : count.run);
    if (step.how == StepRun::How::Cluster) ++count.remote;
  }
}

std::string step_counts_text(const StepCounts& counts) {
  StepCount all;
  for (const auto& [name, count] : counts) {
    all.remote += count.remote;
    if (name != "compile") all = {all.run + count.run, all.cached + count.cached, all.remote};
  }
  Strings parts;
  if (all.run + all.cached != 0)
    parts = {cat(counted(all.run, "GPU step"), " ran, ", std::to_string(all.cached), " reused")};
  if (all.remote != 0) parts.push_back(counted(all.remote, "step") + " ran on the cluster");
  return join(parts, "; ");
}

std::string slowest_text(const std::vector<TraceEvent>& events, int64_t lasted) {
  if (lasted < kLongBuild) return "";
  Times files;
  Times steps;
  std::map<std::string, Times> steps_by_file;
  for (const TraceEvent& event : events) {
    if (!starts_with_any(event.name, {"compile", "generate"})) continue;
    const std::string file = subject_of(event);
    // Between its steps a compile waits for slots, which says nothing about its source.
    if (event.steps.empty()) files[file] += event.end - event.begin;
    for (const StepRun& step : event.steps) {
      for (int64_t* time : {&files[file], &steps[step.name], &steps_by_file[file][step.name]})
        *time += step.end - step.begin;
    }
  }
  std::string text;
  for (const auto& [file, time] : longest(files)) {
    const std::string parts = longest_text(steps_by_file[file]);
    text +=
        cat(text.empty() ? "kninja: slowest files:\n" : "", "kninja:   ", seconds_text(time / 1000),
            "  ", file, parts.empty() ? "" : cat(" (", parts, ")"), "\n");
  }
  if (const std::string parts = longest_text(steps); !parts.empty())
    text += cat("kninja: slowest steps, over all files: ", parts, "\n");
  return text;
}

}  // namespace kninja

#include "driver/cli/reports.h"

#include "rules/spec/json.h"

namespace kninja {
namespace {

std::vector<TraceEvent> step_events(const std::vector<TraceEvent>& events) {
  std::vector<TraceEvent> steps;
  for (const TraceEvent& event : events) {
    for (const StepRun& step : event.steps) {
      steps.push_back({cat(step.how == StepRun::How::Cached ? "reuse " : "", step.name,
                           step.arch.empty() ? "" : " ", step.arch,
                           step.how == StepRun::How::Cluster ? " on the cluster" : ""),
                       event.detail, step.begin, step.end});
    }
  }
  return steps;
}

}  // namespace

llvm::json::Object stages_json(StepCounts steps, bool has_cuda) {
  const Strings main_steps = {"cudafe++", "cicc", "ptxas", "fatbinary"};
  for (const std::string& name : main_steps) has_cuda |= steps.contains(name);
  for (const std::string& name : has_cuda ? main_steps : Strings()) steps.try_emplace(name);
  llvm::json::Object stages;
  for (const auto& [name, count] : steps) {
    stages[json_string(name)] =
        llvm::json::Object{{"run", count.run}, {"cached", count.cached}, {"remote", count.remote}};
  }
  return stages;
}

std::string json_summary(const JobResult& results, size_t total, size_t compiled,
                         const StepCounts& steps) {
  llvm::json::Object libraries;
  for (const LibraryResult& library : results.libraries) {
    llvm::json::Object fields{{"path", json_string(library.path)},
                              {"digest", library.digest.hex()}};
    if (!library.weights.empty()) fields["weights"] = json_string(library.weights);
    libraries[library.name] = std::move(fields);
  }
  llvm::json::Object summary{
      {"libraries", std::move(libraries)},
      {"kernels",
       llvm::json::Object{{"total", total}, {"cached", total - compiled}, {"compiled", compiled}}}};
  if (!steps.empty()) summary["stages"] = stages_json(steps, false);
  return json_line(std::move(summary));
}

Error write_trace(const std::string& path, std::vector<TraceEvent> events, int64_t start) {
  append(events, step_events(events));
  std::ranges::stable_sort(events, {}, &TraceEvent::begin);
  std::vector<int64_t> track_ends;
  llvm::json::Array spans;
  for (const TraceEvent& event : events) {
    const size_t track =
        std::ranges::find_if(track_ends, [&](int64_t end) { return end <= event.begin; }) -
        track_ends.begin();
    track_ends.resize(std::max(track_ends.size(), track + 1));
    track_ends[track] = event.end;
    spans.push_back(
        llvm::json::Object{{"name", json_string(event.name)},
                           {"cat", "kninja"},
                           {"ph", "X"},
                           {"pid", 1},
                           {"tid", track + 1},
                           {"ts", (event.begin - start) / 1000},
                           {"dur", (event.end - event.begin) / 1000},
                           {"args", llvm::json::Object{{"kernels", json_string(event.detail)}}}});
  }
  const llvm::json::Value trace =
      llvm::json::Object{{"traceEvents", std::move(spans)}, {"displayTimeUnit", "ms"}};
  return write_file(absolute_path(path), json_line(trace));
}

}  // namespace kninja

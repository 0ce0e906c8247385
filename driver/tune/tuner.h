// Finds the fastest variant for each shape, measuring only what no stored result covers.
#pragma once

#include "driver/job/settings.h"
#include "driver/tune/trial.h"
#include "rules/tuning/report.h"

namespace kninja {

enum class TuneMode : uint8_t {
  Complete,  ///< Measures what is not stored.
  Force,     ///< Measures all again.
  Recall,    ///< Measures nothing.
};

/// Told of each trial before it runs, while builds may still start. So a caller can make a
/// harness's data for just the shapes that are measured. To give up, it cancels the tuning.
using PrepareTrial = std::function<void(const VariantSet&, const Trial&)>;

struct TuneRequest {
  Request request;
  Environment environment;
  std::string program;
  std::optional<Search> search;  ///< Replaces the manifest's.
  TuneMode mode = TuneMode::Complete;

  /// Progress, by the line.
  std::function<void(const std::string&)> say = [](const std::string&) {};
  std::function<void(const JobResult&)> report = [](const JobResult&) {};  ///< Warnings.
  std::function<bool()> is_cancelled = [] { return false; };
  PrepareTrial prepare{};
};

Expected<TuningReport> tune_project(const TuneRequest& request, const ProjectSpec& project);

}  // namespace kninja

// A build's outcome, for programs.
#pragma once

#include <llvm/Support/JSON.h>

#include "driver/pipeline/costs.h"

namespace kninja {

/// What --json prints.
std::string json_summary(const JobResult& results, size_t total, size_t compiled,
                         const StepCounts& steps);

/// The value of "stages". With `has_cuda`, or if one of nvcc's main steps is there, they all are.
llvm::json::Object stages_json(StepCounts steps, bool has_cuda);

/// Chrome's trace event format, which Perfetto opens. Events and steps that overlap get a track
/// each.
Error write_trace(const std::string& path, std::vector<TraceEvent> events, int64_t start);

}  // namespace kninja

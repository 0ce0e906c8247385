// A build's outcome, for programs.
#pragma once

#include "driver/job/job.h"

namespace kninja {

/// What --json prints.
std::string json_summary(const JobResult& results, size_t total, size_t compiled);

/// Chrome's trace event format, which Perfetto opens. Events that overlap get a track each.
Error write_trace(const std::string& path, std::vector<TraceEvent> events, int64_t start);

}  // namespace kninja

// Says in one line why a compiler or linker failed.
#pragma once

#include "driver/base/process.h"

namespace kninja {

/// A driver such as gcc reports in words that the program beneath it was killed.
bool ran_out_of_memory(const ProcessResult& run);

/// `tool` is "compiler" or "linker". A run that succeeded is one that left no output.
std::string summarize_failure(const ProcessResult& run, std::string_view tool,
                              uint64_t time_limit_ms);

}  // namespace kninja

// Reads JSON that came from a file anyone may have written.
#pragma once

#include <llvm/Support/JSON.h>

#include "toolchains/error.h"
#include "toolchains/text.h"

namespace kninja {

/// Refuses deep nesting, on which LLVM's parser would overflow the stack. `what` starts the error.
Expected<llvm::json::Value> parse_json(std::string_view what, std::string_view text);

/// An error unless `value` is an object whose "version" is `known`.
Error check_format_version(std::string_view what, const llvm::json::Value& value, int64_t known);

/// Control characters become '?', so that a file's text cannot steer a terminal.
std::string printable(std::string_view text);

}  // namespace kninja

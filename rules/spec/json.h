// What kninja adds to LLVM's JSON.
#pragma once

#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/JSON.h>

#include "toolchains/support/error.h"
#include "toolchains/support/text.h"

namespace kninja {

/// JSON is UTF-8 and a path need not be. Bytes that are not become U+FFFD.
inline std::string json_string(const std::string& text) {
  return llvm::json::isUTF8(text) ? text : llvm::json::fixUTF8(text);
}

inline llvm::json::Array json_strings(const std::vector<std::string>& strings) {
  llvm::json::Array array;
  for (const std::string& text : strings) array.push_back(json_string(text));
  return array;
}

inline std::string json_line(const llvm::json::Value& value) {
  return llvm::formatv("{0}\n", value);
}

/// Refuses deep nesting, on which LLVM's parser would overflow the stack. Skips a byte order mark.
/// `what` starts the error.
Expected<llvm::json::Value> parse_json(std::string_view what, std::string_view text);

/// An error unless `value` is an object whose "version" is `known`.
Error check_format_version(std::string_view what, const llvm::json::Value& value, int64_t known);

}  // namespace kninja

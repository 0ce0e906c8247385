// Answers thousands of questions about paths, most of which lead nowhere, with few system calls.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

namespace kninja {

/// Asks the file system about each path only once.
class SeenPaths {
 public:
  /// If a folder on the way to `path` is missing, the length of the first such folder's path.
  /// Otherwise 0.
  size_t missing_folder(std::string_view path);
  /// Nothing if the file system cannot tell.
  std::optional<bool> has_file(const std::string& path);

 private:
  std::unordered_map<std::string, size_t> folders_;
  std::unordered_map<std::string, std::optional<bool>> files_;
};

}  // namespace kninja

#include "driver/base/seen_paths.h"

#include <climits>

#include "driver/base/files.h"

namespace kninja {

size_t SeenPaths::missing_folder(std::string_view path) {
  const size_t slash = path.rfind('/');
  if (slash == 0 || slash >= PATH_MAX) return 0;
  std::string folder(path.substr(0, slash));
  if (const auto known = folders_.find(folder); known != folders_.end()) return known->second;
  size_t length = missing_folder(folder);
  if (length == 0 && !stamp_of(folder) && errno_means_absent()) length = slash;
  return folders_[std::move(folder)] = length;
}

std::optional<bool> SeenPaths::has_file(const std::string& path) {
  if (missing_folder(path) != 0) return false;
  const auto [file, is_new] = files_.try_emplace(path);
  if (!is_new) return file->second;
  const std::optional<Stamp> stamp = stamp_of(path);
  if (stamp || errno_means_absent()) file->second = stamp && stamp->is_file();
  return file->second;
}

}  // namespace kninja

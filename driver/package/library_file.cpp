#include "driver/package/library_file.h"

#include <fcntl.h>

#include "driver/base/files.h"
#include "rules/link/description.h"
#include "rules/package/note_reader.h"

namespace kninja {

namespace {

std::string device_description(const std::string& path) {
  const bool is_part =
      std::ranges::any_of(kKindNames,
                          [&](std::string_view kind) { return path.ends_with(cat(".", kind)); }) &&
      is_file(path);
  const std::string file = join_path(is_part ? parent_path(path) : path, kDescriptionFile);
  return is_file(file) ? file : "";
}

}  // namespace

Expected<bool> is_library_file(const std::string& path) {
  if (!device_description(path).empty()) return true;
  if (!open_file(path, O_RDONLY | O_NONBLOCK)) return system_failure("read", path);
  if (!is_file(path)) return failure(cat("'", path, "' is not a file"));
  return starts_like_library(read_start(path, 8));
}

Expected<std::vector<LibraryInfo>> read_library_file(const std::string& path) {
  if (const std::string description = device_description(path); !description.empty()) {
    KNINJA_ASSIGN(const std::string text, read_file(description));
    KNINJA_ASSIGN(LibraryInfo info, library_info_from_note(text, ""));
    return std::vector{std::move(info)};
  }
  const FileDescriptor file = open_file(path, O_RDONLY | O_NONBLOCK);
  if (!file) return system_failure("read", path);
  KNINJA_ASSIGN(const auto mapped, map_file(file, path));
  return read_descriptions(mapped->getBuffer());
}

}  // namespace kninja

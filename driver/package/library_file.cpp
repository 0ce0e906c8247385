#include "driver/package/library_file.h"

#include <fcntl.h>
#include <unistd.h>

#include "driver/base/files.h"
#include "rules/package/note_reader.h"

namespace kninja {

Expected<bool> is_library_file(const std::string& path) {
  const FileDescriptor file = open_file(path, O_RDONLY | O_NONBLOCK);
  if (!file) return system_failure("read", path);
  if (!is_file(path)) return failure(cat("'", path, "' is not a file"));
  std::array<char, 8> start{};
  if (::pread(file.get(), start.data(), start.size(), 0) < 0) return system_failure("read", path);
  return starts_like_library({start.data(), start.size()});
}

Expected<std::vector<LibraryInfo>> read_library_file(const std::string& path) {
  const FileDescriptor file = open_file(path, O_RDONLY | O_NONBLOCK);
  if (!file) return system_failure("read", path);
  const auto read = [&](uint64_t offset, uint64_t size) -> Expected<std::string> {
    std::string bytes(size, '\0');
    for (size_t done = 0; done < size;) {
      const ssize_t got =
          ::pread(file.get(), &bytes[done], size - done, static_cast<off_t>(offset + done));
      if (got < 0) return system_failure("read", path);
      if (got == 0) return failure("it was cut short while it was read");
      done += got;
    }
    return bytes;
  };
  return read_descriptions(read, stamp_of(path).value_or(Stamp()).size);
}

}  // namespace kninja

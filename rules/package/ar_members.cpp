#include "rules/package/ar_members.h"

#include <archive.h>
#include <archive_entry.h>

#include <memory>

namespace kninja {

// LLVM's reader of archives would bring its readers of bitcode, and their static constructors.
std::optional<std::vector<std::string_view>> ar_members(std::string_view bytes) {
  const std::unique_ptr<archive, int (*)(archive*)> reader(archive_read_new(), archive_read_free);
  const auto position = [&] { return static_cast<size_t>(archive_filter_bytes(reader.get(), 0)); };
  archive_read_support_format_ar(reader.get());
  int status = archive_read_open_memory(reader.get(), bytes.data(), bytes.size());
  archive_entry* member = nullptr;
  std::vector<std::string_view> members;
  while (status == ARCHIVE_OK &&
         (status = archive_read_next_header(reader.get(), &member)) == ARCHIVE_OK) {
    const char* name = archive_entry_pathname(member);
    if (name == nullptr || name[0] != '/')
      members.push_back(bytes.substr(position(), archive_entry_size(member)));
  }
  if (status != ARCHIVE_EOF || position() != bytes.size()) return std::nullopt;
  return members;
}

}  // namespace kninja

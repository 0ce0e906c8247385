// As much of the zip format as NumPy writes: members that are stored or deflated, with zip64.
//
// The minizip of Debian and Ubuntu misreads zip64's sizes. libarchive's reader would link bzip2 and
// xz into every program, and cannot go straight to one member.
#pragma once

#include "driver/base/files.h"

namespace kninja {

struct ZipMember {
  std::string name;
  uint64_t listed_at = 0;  ///< Where the list of members has it.
  uint64_t next_listed_at = 0;
  uint64_t start = 0;  ///< Of its bytes.
  uint64_t packed_size = 0;
  uint64_t size = 0;
  uint32_t checksum = 0;
  uint16_t method = 0;

  bool is_stored() const { return method == 0; }
};

class ZipFile {
 public:
  static Expected<ZipFile> open(const std::string& path);

  uint64_t count() const { return count_; }
  uint64_t list_start() const { return list_start_; }
  Expected<ZipMember> member_at(uint64_t listed_at) const;

  /// Hands over its contents, a piece at a time. Returns whether they were whole and right.
  Expected<bool> read(const ZipMember& member,
                      const std::function<Error(std::string_view)>& consume) const;

 private:
  /// Shorter than `size` at the end of the file.
  std::string bytes_at(uint64_t offset, uint64_t size) const;

  std::string path_;
  FileDescriptor file_;
  uint64_t size_ = 0;
  uint64_t count_ = 0;
  uint64_t list_start_ = 0;
};

}  // namespace kninja

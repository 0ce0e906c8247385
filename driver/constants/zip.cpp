#include "driver/constants/zip.h"

#include <fcntl.h>
#include <zlib.h>

#include "driver/base/interrupt.h"
#include "rules/elf/elf_bytes.h"

namespace kninja {
namespace {

// The sizes of the format's records, without their names and comments.
constexpr uint64_t kEndRecord = 22;
constexpr uint64_t kEndLocator = 20;
constexpr uint64_t kLongEndRecord = 56;
constexpr uint64_t kListHeader = 46;
constexpr uint64_t kLocalHeader = 30;

Error damaged_list() { return usage_error("its list of members is damaged"); }

/// Each of these that is all ones has its value in the extra field numbered 1, in this order.
void widen(std::string_view extras, std::initializer_list<uint64_t*> fields) {
  while (extras.size() >= 4 && number_at(extras, 0, 2) != 1)
    extras.remove_prefix(std::min<uint64_t>(4 + number_at(extras, 2, 2), extras.size()));
  uint64_t at = 4;
  for (uint64_t* field : fields) {
    if (*field == UINT32_MAX) *field = number_at(extras, std::exchange(at, at + 8));
  }
}

class Inflater {
 public:
  Inflater() { ::inflateInit2(&stream_, -MAX_WBITS); }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() { ::inflateEnd(&stream_); }

  /// Damage ends the output early.
  Error add(std::string_view packed, const std::function<Error(std::string_view)>& consume) {
    stream_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(packed.data()));
    stream_.avail_in = packed.size();
    int status = Z_OK;
    do {
      stream_.next_out = reinterpret_cast<Bytef*>(buffer_.data());
      stream_.avail_out = buffer_.size();
      status = ::inflate(&stream_, Z_NO_FLUSH);
      KNINJA_TRY(consume({buffer_.data(), buffer_.size() - stream_.avail_out}));
    } while (status == Z_OK && stream_.avail_out == 0);
    return Error::success();
  }

 private:
  z_stream stream_{};
  std::string buffer_ = std::string(size_t{128} << 10, '\0');
};

}  // namespace

std::string ZipFile::bytes_at(uint64_t offset, uint64_t size) const {
  std::string bytes;
  if (offset >= size_) return bytes;
  best_effort(
      read_range(file_, path_, offset, std::min(size, size_ - offset), [&](std::string_view piece) {
        bytes += piece;
        return Error::success();
      }));
  return bytes;
}

Expected<ZipFile> ZipFile::open(const std::string& path) {
  ZipFile zip;
  zip.path_ = path;
  zip.file_ = open_file(path, O_RDONLY);
  if (!zip.file_) return system_failure("read", path);
  zip.size_ = stamp_of(path).value_or(Stamp()).size;
  const uint64_t longest = std::min(zip.size_, kEndLocator + kEndRecord + UINT16_MAX);
  const std::string tail = zip.bytes_at(zip.size_ - longest, longest);
  const size_t end =
      tail.size() < kEndRecord ? std::string::npos : tail.rfind("PK\5\6", tail.size() - kEndRecord);
  if (end == std::string::npos || !fits(tail, end + kEndRecord, number_at(tail, end + 20, 2)))
    return usage_error("it is not a zip file, or is truncated");
  zip.count_ = number_at(tail, end + 10, 2);
  zip.list_start_ = number_at(tail, end + 16, 4);
  if (end >= kEndLocator && tail.substr(end - kEndLocator, 4) == "PK\6\7") {
    const std::string record = zip.bytes_at(number_at(tail, end - kEndLocator + 8), kLongEndRecord);
    if (!record.starts_with("PK\6\6")) return damaged_list();
    zip.count_ = number_at(record, 32);
    zip.list_start_ = number_at(record, 48);
  }
  return zip;
}

Expected<ZipMember> ZipFile::member_at(uint64_t listed_at) const {
  const std::string head = bytes_at(listed_at, kListHeader);
  if (head.size() < kListHeader || !head.starts_with("PK\1\2")) return damaged_list();
  const uint64_t name_size = number_at(head, 28, 2);
  const uint64_t extras_size = number_at(head, 30, 2);
  ZipMember member{
      .name = bytes_at(listed_at + kListHeader, name_size),
      .listed_at = listed_at,
      .next_listed_at = listed_at + kListHeader + name_size + extras_size + number_at(head, 32, 2),
      .packed_size = number_at(head, 20, 4),
      .size = number_at(head, 24, 4),
      .checksum = static_cast<uint32_t>(number_at(head, 16, 4)),
      .method = static_cast<uint16_t>(number_at(head, 10, 2))};
  uint64_t local = number_at(head, 42, 4);
  widen(bytes_at(listed_at + kListHeader + name_size, extras_size),
        {&member.size, &member.packed_size, &local});
  const std::string header = bytes_at(local, kLocalHeader);
  if (header.size() < kLocalHeader || !header.starts_with("PK\3\4")) return damaged_list();
  member.start = local + kLocalHeader + number_at(header, 26, 2) + number_at(header, 28, 2);
  return member;
}

Expected<bool> ZipFile::read(const ZipMember& member,
                             const std::function<Error(std::string_view)>& consume) const {
  if (member.start > size_ || member.packed_size > size_ - member.start ||
      (!member.is_stored() && member.method != Z_DEFLATED))
    return false;
  uint64_t size = 0;
  uLong checksum = 0;
  const auto take = [&](std::string_view piece) -> Error {
    KNINJA_TRY(check_interrupt());
    if ((size += piece.size()) > member.size) return damaged_list();
    checksum = ::crc32_z(checksum, reinterpret_cast<const Bytef*>(piece.data()), piece.size());
    return consume(piece);
  };
  Inflater inflater;
  Error error =
      read_range(file_, path_, member.start, member.packed_size, [&](std::string_view piece) {
        return member.is_stored() ? take(piece) : inflater.add(piece, take);
      });
  if (error && size <= member.size) return error;
  best_effort(std::move(error));
  return size == member.size && checksum == member.checksum;
}

}  // namespace kninja

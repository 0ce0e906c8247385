#include "driver/store/memo.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstring>

#include "driver/base/machine.h"

namespace kninja {
namespace {

constexpr size_t kSlotsInBucket = 4;

struct SlotHeader {
  uint32_t tag;
  uint32_t size;
  std::array<uint8_t, 16> check;  ///< Of the key and the value.
};

SlotHeader header_for(const RecipeKey& key, std::string_view value) {
  SlotHeader header{0, static_cast<uint32_t>(value.size()), {}};
  std::memcpy(&header.tag, key.digest.bytes.data(), sizeof(header.tag));
  std::copy_n(make_key(key, value).digest.bytes.begin(), header.check.size(), header.check.begin());
  return header;
}

SlotHeader header_at(const std::string& bucket, size_t offset) {
  SlotHeader header{};
  std::memcpy(&header, bucket.data() + offset, sizeof(header));
  return header;
}

bool has_tag(const SlotHeader& header, const RecipeKey& key) {
  return std::memcmp(&header.tag, key.digest.bytes.data(), sizeof(header.tag)) == 0;
}

}  // namespace

Memo::Memo(std::string_view name, size_t slot_size, size_t slots)
    : slot_size_(slot_size), slots_(slots) {
  // A write past the limit on a file's size would be a signal.
  rlimit limit{};
  if (::getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < slot_size * slots) return;
  if (const std::string folder = machine_folder(); !folder.empty())
    file_ = open_file(join_path(folder, name), O_RDWR | O_CREAT | O_NOFOLLOW, 0600);
}

std::pair<std::string, off_t> Memo::read_bucket(const RecipeKey& key) const {
  uint64_t number = 0;
  std::memcpy(&number, key.digest.bytes.data() + sizeof(SlotHeader::tag), sizeof(number));
  std::string bucket(kSlotsInBucket * slot_size_, '\0');
  const auto offset = static_cast<off_t>(number % (slots_ / kSlotsInBucket) * bucket.size());
  std::ignore = ::pread(file_.get(), bucket.data(), bucket.size(), offset);
  return {std::move(bucket), offset};
}

std::optional<std::string> Memo::get_bytes(const RecipeKey& key) const {
  const std::string bucket = read_bucket(key).first;
  for (size_t at = 0; at < bucket.size(); at += slot_size_) {
    const SlotHeader header = header_at(bucket, at);
    if (!has_tag(header, key) || header.size > slot_size_ - sizeof(header)) continue;
    std::string value = bucket.substr(at + sizeof(header), header.size);
    if (header_for(key, value).check == header.check) return value;
  }
  return std::nullopt;
}

void Memo::put(const RecipeKey& key, std::string_view value) const {
  if (value.size() > slot_size_ - sizeof(SlotHeader)) return;
  const auto [bucket, offset] = read_bucket(key);
  size_t at = 0;
  while (at < bucket.size() && header_at(bucket, at).tag != 0 &&
         !has_tag(header_at(bucket, at), key))
    at += slot_size_;
  if (at == bucket.size()) at = now() / 1000 % kSlotsInBucket * slot_size_;
  const SlotHeader header = header_for(key, value);
  const std::string slot =
      cat(std::string_view(reinterpret_cast<const char*>(&header), sizeof(header)), value);
  std::ignore = ::pwrite(file_.get(), slot.data(), slot.size(), offset + static_cast<off_t>(at));
}

}  // namespace kninja

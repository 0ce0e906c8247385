#include "driver/constants/npz.h"

#include "driver/constants/zip.h"
#include "rules/constants/formats.h"
#include "rules/spec/span_error.h"

namespace kninja {
namespace {

Error damaged(const std::string& name) {
  return usage_error(cat("the tensor ", in_quotes(name), " is damaged or truncated"));
}

/// What a piece at `position` in the member has of the tensor's own bytes.
std::string_view within(const Tensor& tensor, uint64_t position, std::string_view piece) {
  const uint64_t from = std::max(position, tensor.offset);
  const uint64_t to = std::min(position + piece.size(), tensor.offset + tensor.size);
  return from < to ? piece.substr(from - position, to - from) : std::string_view();
}

Expected<Tensor> read_member(const ZipFile& zip, const ZipMember& member) {
  std::string name = member.name.substr(0, member.name.find('\0'));
  if (name.ends_with(".npy")) name.resize(name.size() - 4);
  std::string head;
  std::optional<Tensor> tensor;
  Hasher hasher;
  uint64_t position = 0;
  const auto take = [&](std::string_view piece) -> Error {
    if (!tensor) {
      if (head.append(piece).size() < std::min<uint64_t>(kNpyHeadSize, member.size))
        return Error::success();
      KNINJA_ASSIGN(tensor, parse_npy(name, head.substr(0, kNpyHeadSize), member.size));
      piece = head;
    }
    hasher.add(within(*tensor, std::exchange(position, position + piece.size()), piece));
    return Error::success();
  };
  KNINJA_ASSIGN(const bool is_whole, zip.read(member, take));
  if (!is_whole || !tensor || position < tensor->offset + tensor->size) return damaged(name);
  tensor->content = hasher.finish().hex();
  if (member.is_stored()) {
    tensor->offset += member.start;
  } else {
    tensor->zip_position = {member.listed_at};
  }
  return std::move(*tensor);
}

}  // namespace

Expected<std::vector<Tensor>> read_npz(const std::string& path) {
  std::vector<Tensor> tensors;
  KNINJA_ASSIGN(const ZipFile zip, ZipFile::open(path));
  for (uint64_t at = zip.list_start();
       tensors.size() < zip.count() && tensors.size() <= kMaxTensors;) {
    KNINJA_ASSIGN(const ZipMember member, zip.member_at(at));
    KNINJA_ASSIGN(tensors.emplace_back(), read_member(zip, member));
    at = member.next_listed_at;
  }
  return tensors;
}

Error unpack_compressed(Constants& constants, const std::vector<Area>& areas,
                        const std::string& root, const std::string& dir) {
  for (Tensor& tensor : constants.tensors) {
    if (tensor.zip_position.empty() || std::ranges::count(areas, tensor.area()) == 0) continue;
    const std::string path = join_path(dir, tensor.content + ".bin");
    KNINJA_ASSIGN(const ZipFile zip, ZipFile::open(join_path(root, tensor.file)));
    KNINJA_ASSIGN(const ZipMember member, zip.member_at(tensor.zip_position[0]));
    KNINJA_ASSIGN(AtomicFile file, AtomicFile::create(path));
    uint64_t position = 0;
    const auto take = [&](std::string_view piece) {
      return file.write(within(tensor, std::exchange(position, position + piece.size()), piece));
    };
    KNINJA_ASSIGN(const bool is_whole, zip.read(member, take));
    if (!is_whole || position < tensor.offset + tensor.size) return damaged(tensor.name);
    KNINJA_TRY(file.commit());
    tensor.file = path;
    tensor.offset = 0;
    tensor.zip_position.clear();
  }
  return Error::success();
}

}  // namespace kninja

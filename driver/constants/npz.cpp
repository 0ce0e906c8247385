#include "driver/constants/npz.h"

#include <fcntl.h>
#include <minizip/unzip.h>

#include "driver/base/files.h"
#include "driver/base/interrupt.h"
#include "rules/constants/formats.h"
#include "rules/span_error.h"

namespace kninja {
namespace {

using Zip = std::unique_ptr<void, int (*)(unzFile)>;

Expected<Zip> open_zip(const std::string& path) {
  Zip zip(unzOpen64(path.c_str()), unzClose);
  if (!zip) return usage_error("it is not a zip file, or is truncated");
  return zip;
}

/// The record that ends a zip file, without its comment. An empty one is no more than this.
constexpr uint64_t kEndSize = 22;

/// minizip overlooks a file cut within that record.
Error check_end(const Zip& zip, const std::string& path) {
  unz_global_info64 info{};
  unzGetGlobalInfo64(zip.get(), &info);
  const uint64_t start = stamp_of(path).value_or(Stamp()).size - kEndSize - info.size_comment;
  return read_range(open_file(path, O_RDONLY), path, start, 4, [](std::string_view mark) {
    return mark == "PK\5\6" ? Error::success() : usage_error("it is truncated at its very end");
  });
}

Error damaged(const std::string& name) {
  return usage_error(cat("the tensor ", in_quotes(name), " is damaged or truncated"));
}

/// Reads the open member to its end, handing on the bytes within the tensor. `position` is how much
/// has been read already.
Error read_rest(const Zip& zip, const Tensor& tensor, uint64_t position,
                const std::function<Error(std::string_view)>& consume) {
  std::string buffer(size_t{128} * 1024, '\0');
  const uint64_t end = tensor.offset + tensor.size;
  for (int size = 0; (size = unzReadCurrentFile(zip.get(), buffer.data(), buffer.size())) != 0;
       position += size) {
    if (size < 0) return damaged(tensor.name);
    KNINJA_TRY(check_interrupt());
    const uint64_t from = std::max(position, tensor.offset);
    const uint64_t to = std::min(position + size, end);
    if (from < to) KNINJA_TRY(consume(std::string_view(buffer).substr(from - position, to - from)));
  }
  return position >= end && unzCloseCurrentFile(zip.get()) == UNZ_OK ? Error::success()
                                                                     : damaged(tensor.name);
}

Expected<Tensor> read_member(const Zip& zip) {
  unz_file_info64 info{};
  std::string name(UINT16_MAX + 1, '\0');
  if (unzGetCurrentFileInfo64(zip.get(), &info, name.data(), name.size(), nullptr, 0, nullptr, 0) !=
      UNZ_OK) {
    return usage_error("its list of members is damaged");
  }
  name.resize(name.find('\0'));
  if (name.ends_with(".npy")) name.resize(name.size() - 4);
  if (unzOpenCurrentFile(zip.get()) != UNZ_OK) return damaged(name);
  const uint64_t start = unzGetCurrentFileZStreamPos64(zip.get());
  std::string head(kNpyHeadSize, '\0');
  const int size = unzReadCurrentFile(zip.get(), head.data(), head.size());
  if (size < 0) return damaged(name);
  head.resize(size);
  KNINJA_ASSIGN(Tensor tensor, parse_npy(name, head, info.uncompressed_size));

  Hasher hasher;
  hasher.add(std::string_view(head).substr(tensor.offset, tensor.size));
  KNINJA_TRY(read_rest(zip, tensor, head.size(), [&](std::string_view piece) {
    hasher.add(piece);
    return Error::success();
  }));
  tensor.content = hasher.finish().hex();
  unz64_file_pos place{};
  unzGetFilePos64(zip.get(), &place);
  if (info.compression_method == 0) {
    tensor.offset += start;
  } else {
    tensor.zip_position = {place.pos_in_zip_directory, place.num_of_file};
  }
  return tensor;
}

}  // namespace

Expected<std::vector<Tensor>> read_npz(const std::string& path) {
  std::vector<Tensor> tensors;
  // minizip does not open an empty one.
  if (stamp_of(path).value_or(Stamp()).size == kEndSize &&
      read_if_present(path).value_or("").starts_with("PK\5\6"))
    return tensors;
  KNINJA_ASSIGN(const Zip zip, open_zip(path));
  KNINJA_TRY(check_end(zip, path));
  int status = unzGoToFirstFile(zip.get());
  for (; status == UNZ_OK && tensors.size() <= kMaxTensors; status = unzGoToNextFile(zip.get())) {
    KNINJA_ASSIGN(tensors.emplace_back(), read_member(zip));
  }
  if (status != UNZ_OK && status != UNZ_END_OF_LIST_OF_FILE)
    return usage_error("its list of members is damaged");
  return tensors;
}

Error unpack_compressed(Constants& constants, const std::vector<Area>& areas,
                        const std::string& root, const std::string& dir) {
  for (Tensor& tensor : constants.tensors) {
    if (tensor.zip_position.empty() || std::ranges::count(areas, tensor.area()) == 0) continue;
    const std::string path = join_path(dir, tensor.content + ".bin");
    KNINJA_ASSIGN(const Zip zip, open_zip(join_path(root, tensor.file)));
    const unz64_file_pos place{tensor.zip_position.at(0), tensor.zip_position.at(1)};
    if (unzGoToFilePos64(zip.get(), &place) != UNZ_OK || unzOpenCurrentFile(zip.get()) != UNZ_OK)
      return damaged(tensor.name);
    KNINJA_ASSIGN(AtomicFile file, AtomicFile::create(path));
    KNINJA_TRY(
        read_rest(zip, tensor, 0, [&](std::string_view piece) { return file.write(piece); }));
    KNINJA_TRY(file.commit());
    tensor.file = path;
    tensor.offset = 0;
    tensor.zip_position.clear();
  }
  return Error::success();
}

}  // namespace kninja

#include "driver/constants/reader.h"

#include <fcntl.h>

#include "driver/base/interrupt.h"
#include "driver/base/machine.h"
#include "driver/constants/npz.h"
#include "rules/constants/device_binary.h"
#include "rules/constants/formats.h"
#include "rules/spec/span_error.h"

namespace kninja {
namespace {

using Tensors = std::vector<Tensor>;

/// The assembler and ar cannot go further, and code could not reach past them.
constexpr uint64_t kLargestUnlinked = (uint64_t{2} << 30) - (uint64_t{16} << 20);

struct KnownFile {
  Stamp stamp;
  Tensors tensors;

  KNINJA_FIELDS(stamp, tensors)
};

Expected<std::string> read_part(const FileDescriptor& file, const std::string& path,
                                uint64_t offset, uint64_t size) {
  std::string bytes;
  KNINJA_TRY(read_range(file, path, offset, size, [&](std::string_view piece) {
    bytes += piece;
    return Error::success();
  }));
  return bytes;
}

Expected<Tensors> list_tensors(const FileDescriptor& file, const std::string& path, uint64_t size,
                               ConstantFormat format, const std::string& name) {
  if (format == ConstantFormat::Raw) return Tensors{{name, "U8", {size}, size}};
  KNINJA_ASSIGN(const std::string head,
                read_part(file, path, 0, std::min<uint64_t>(size, kNpyHeadSize)));
  if (format == ConstantFormat::Npy) {
    KNINJA_ASSIGN(Tensor tensor, parse_npy(name, head, size));
    return Tensors{std::move(tensor)};
  }
  KNINJA_ASSIGN(const uint64_t header_size, safetensors_header_size(head, size));
  KNINJA_ASSIGN(const std::string header, read_part(file, path, 8, header_size));
  return parse_safetensors(header, size);
}

Expected<Tensors> hash_tensors(const std::string& path, uint64_t size, ConstantFormat format,
                               const std::string& name) {
  if (format == ConstantFormat::Npz) return read_npz(path);
  const FileDescriptor file = open_file(path, O_RDONLY);
  if (!file) return system_failure("read", path);
  KNINJA_ASSIGN(Tensors tensors, list_tensors(file, path, size, format, name));
  for (Tensor& tensor : tensors) {
    Hasher hasher;
    KNINJA_TRY(read_range(file, path, tensor.offset, tensor.size, [&](std::string_view piece) {
      hasher.add(piece);
      return check_interrupt();
    }));
    tensor.content = hasher.finish().hex();
  }
  return tensors;
}

Error in_file(const std::string& file, Error error) {
  if (!error.isA<UsageError>()) return error;
  return usage_error(cat(file, ": ", llvm::toString(std::move(error))));
}

class ConstantReader {
 public:
  ConstantReader(const std::string& root, const Store& store, DeclaredFiles& declared)
      : root_(root), store_(store), declared_(declared) {}

  Expected<Tensors> read(const ConstantSpec& spec) {
    const std::string stem(file_name(spec.file).substr(0, file_name(spec.file).rfind('.')));
    KNINJA_ASSIGN(Tensors tensors,
                  spec.format == ConstantFormat::SafetensorsIndex
                      ? read_shards(spec.file)
                      : read_one(spec.file, spec.format, spec.name.empty() ? stem : spec.name));
    const bool single = spec.format == ConstantFormat::Raw || spec.format == ConstantFormat::Npy;
    for (Tensor& tensor : tensors) {
      if (!spec.name.empty() && !single) tensor.name = cat(spec.name, ".", tensor.name);
      tensor.align = spec.align;
      tensor.writable = spec.writable;
      tensor.side = spec.side;
      tensor.declared = single && !spec.name.empty() && !spec.side;
      if (tensor.declared) tensor.symbol = spec.name;
    }
    return tensors;
  }

  Expected<DeviceBinary> read(const DeviceBinarySpec& spec) {
    KNINJA_ASSIGN(const Tensors whole, read_one(spec.file, ConstantFormat::Raw));
    KNINJA_ASSIGN(const std::string bytes, read_file(join_path(root_, spec.file)));
    KNINJA_TRY(in_file(spec.file, check_device_binary(spec, bytes)));
    return DeviceBinary{spec, whole[0]};
  }

 private:
  Expected<Stamp> declare(const std::string& path) {
    const auto stamp = stamp_of(path);
    if (!stamp) return system_failure("read", path);
    if (!stamp->is_file()) return usage_error(cat("'", path, "' is not a regular file"));
    return declared_[path] = *stamp;
  }

  /// `name` is for a format that does not name its one tensor.
  Expected<Tensors> read_one(const std::string& file, ConstantFormat format,
                             const std::string& name = "") {
    const std::string path = join_path(root_, file);
    KNINJA_ASSIGN(const Stamp stamp, declare(path));
    const bool large = stamp.size >= kLargeFile;
    const RecipeKey key =
        large ? make_key(host_identity(), stamp.device, stamp.inode, format, name) : RecipeKey();
    std::optional<KnownFile> known =
        large ? store_.read<KnownFile>(Category::Hosts, key) : std::nullopt;
    if (known && known->stamp == stamp) {
      store_.mark_used(Category::Hosts, key.digest);
    } else {
      // A moment's wait for a file that was just written saves hashing it again next time.
      if (large && !is_settled(stamp, now())) KNINJA_TRY(pause_for(std::chrono::milliseconds(60)));
      const bool settled = is_settled(stamp, now());
      auto tensors = hash_tensors(path, stamp.size, format, name);
      if (!tensors) return in_file(file, tensors.takeError());
      known = {stamp, std::move(*tensors)};
      if (large && settled && stamp_of(path) == stamp)
        best_effort(store_.write(Category::Hosts, key, encode(*known)));
    }
    for (Tensor& tensor : known->tensors) tensor.file = file;
    return std::move(known->tensors);
  }

  Expected<Tensors> read_shards(const std::string& index) {
    KNINJA_ASSIGN(const Stamp stamp, declare(join_path(root_, index)));
    if (stamp.size > kMaxJsonSize)
      return usage_error(cat(index, ": it is over 100 MB, too large for an index"));
    KNINJA_ASSIGN(const std::string text, read_file(join_path(root_, index)));
    auto shards = parse_safetensors_index(text);
    if (!shards) return in_file(index, shards.takeError());
    Tensors tensors;
    for (const auto& [shard, names] : *shards) {
      const std::string file = tidy_path(join_path(parent_path(index), shard));
      const std::string claim = cat(index, ": the tensor ");
      if (!is_file(join_path(root_, file)))
        return usage_error(
            cat(claim, in_quotes(names[0]), " is in ", file, ", which does not exist"));
      KNINJA_ASSIGN(Tensors held, read_one(file, ConstantFormat::Safetensors));
      std::ranges::sort(held, {}, &Tensor::name);
      for (const std::string& name : names) {
        const auto found = std::ranges::lower_bound(held, name, {}, &Tensor::name);
        if (found == held.end() || found->name != name)
          return usage_error(cat(claim, in_quotes(name), " is not in ", file));
        tensors.push_back(*found);
      }
    }
    return tensors;
  }

  const std::string& root_;
  const Store& store_;
  DeclaredFiles& declared_;
};

std::string type_of(const Tensor& tensor) {
  return encode(tensor.name, tensor.dtype, tensor.shape, tensor.align, tensor.writable);
}

}  // namespace

Expected<Constants> read_constants(const LibrarySpec& library, const std::string& root,
                                   const Store& store, DeclaredFiles& declared) {
  ConstantReader reader(root, store, declared);
  Constants constants{.has_tensor_files = !library.constants.empty()};
  for (const ConstantSpec& spec : library.constants) {
    KNINJA_ASSIGN(const Tensors tensors, reader.read(spec));
    append(constants.tensors, tensors);
    if (constants.tensors.size() > kMaxTensors)
      return usage_error(
          cat(spec.file, ": the library passes the limit of ", counted(kMaxTensors, "tensor")));
  }
  KNINJA_TRY(name_tensors(library.name, constants.tensors));
  for (const DeviceBinarySpec& spec : library.device_binaries) {
    KNINJA_ASSIGN(constants.binaries.emplace_back(), reader.read(spec));
  }

  std::string side;
  for (const Tensor& tensor : constants.tensors) side += tensor.side ? type_of(tensor) : "";
  if (std::ranges::any_of(library.constants, &ConstantSpec::side))
    constants.side_signature = digest_of(side).hex();
  const bool links = is_linked(library.kind);
  if (!links && lay_out(constants, Area::ReadOnly).size + lay_out(constants, Area::Writable).size >
                    kLargestUnlinked) {
    return usage_error(
        cat("the ", kind_name(library.kind), " library ", library.name,
            " has 2 GiB of constants or more\nmake it shared, or give them 'placement: side'"));
  }
  return constants;
}

KeyParts constants_key_parts(const Constants& constants) {
  std::map<std::string, Hasher> by_file;
  for (const Tensor& tensor : constants.tensors) {
    if (!tensor.side)
      by_file[tensor.file].add(encode(type_of(tensor), tensor.content, tensor.symbol));
  }
  std::string binaries;
  for (const DeviceBinary& binary : constants.binaries)
    binaries += encode(binary.spec, binary.bytes.content);
  KeyParts parts = {{"the tensor functions", {constants.has_tensor_files ? "yes" : "no"}}};
  for (auto& [file, hasher] : by_file)
    parts.push_back({"constants in " + file, {hasher.finish().hex()}});
  if (!constants.binaries.empty())
    parts.push_back({"a device binary", {digest_of(binaries).hex()}});
  if (!constants.side_signature.empty())
    parts.push_back({"a name or shape in the side file", {constants.side_signature}});
  return parts;
}

}  // namespace kninja

#include "driver/manifest/constants.h"

#include <bit>
#include <map>

#include "driver/manifest/paths.h"
#include "rules/spec/expression.h"

namespace kninja::manifest {
namespace {

constexpr uint32_t kLargestAlignment = 4096;

Expected<std::string> read_path(const Reader& reader, const Node& item, std::string_view what) {
  const Node* file = item.kind == Node::Kind::Scalar ? &item : item.find("file");
  if (file == nullptr) return reader.error(item, cat("a ", what, " needs a 'file'"));
  KNINJA_ASSIGN(const std::string text, reader.text(*file, "'file'"));
  std::string path = project_path(reader.roots(), text);
  if (reader.needs_files())
    KNINJA_TRY(reader.locate(*file, check_file(reader.root(), path, cat(what, " file"))));
  return path;
}

Expected<uint32_t> read_number(const Reader& reader, const Node* node, std::string_view what,
                               uint32_t otherwise) {
  if (node == nullptr) return otherwise;
  KNINJA_ASSIGN(const std::string text, reader.text(*node, what));
  const std::optional<int64_t> number = parse_integer(text);
  if (number && *number >= 0 && *number <= INT32_MAX) return static_cast<uint32_t>(*number);
  return reader.error(*node, cat(what, " must be a whole number, not ", in_quotes(text)));
}

ConstantFormat format_from_suffix(std::string_view path) {
  if (path.ends_with(".safetensors")) return ConstantFormat::Safetensors;
  if (path.ends_with(".safetensors.index.json")) return ConstantFormat::SafetensorsIndex;
  if (path.ends_with(".npy")) return ConstantFormat::Npy;
  return path.ends_with(".npz") ? ConstantFormat::Npz : ConstantFormat::Raw;
}

bool is_device_arch(std::string_view arch) {
  const size_t digits = arch.starts_with("sm_") || arch.starts_with("gfx") ? 3 : 0;
  return digits > 0 && arch.size() > digits + 1 && is_digit(arch[digits]) &&
         is_identifier(arch.substr(0, arch.find(':')));
}

/// A warp is 32 threads, but for AMD's data-centre GPUs, whose is 64.
uint32_t warp_size(std::string_view arch) {
  return arch.starts_with("gfx") &&
                 arch.substr(0, arch.find(':')).size() == std::string_view("gfx90a").size()
             ? 64
             : 32;
}

Expected<DeviceBinarySpec> read_launch(const Reader& reader, const Node& item) {
  KNINJA_TRY(reader.expect_keys(item, {"file", "kernel", "arch", "block", "warps", "shared_memory"},
                                "a device binary"));
  DeviceBinarySpec spec;
  KNINJA_ASSIGN(spec.file, read_path(reader, item, "device binary"));
  for (const char* key : {"kernel", "arch"}) {
    if (as_list(item.find(key)).empty())
      return reader.error(item, cat("a device binary needs its '", key, "'"));
  }
  KNINJA_ASSIGN(spec.kernel, reader.text(*item.find("kernel"), "'kernel'"));
  KNINJA_ASSIGN(spec.warps, read_number(reader, item.find("warps"), "'warps'", 0));
  KNINJA_ASSIGN(spec.shared_memory,
                read_number(reader, item.find("shared_memory"), "'shared_memory'", 0));
  for (const Node* extent : as_list(item.find("block"))) {
    if (spec.block.size() == 3)
      return reader.error(*extent, "'block' has at most three numbers: x, y and z");
    KNINJA_ASSIGN(spec.block.emplace_back(), read_number(reader, extent, "'block'", 0));
  }
  return spec;
}

}  // namespace

Expected<ConstantSpec> read_constant(const Reader& reader, const Node& item) {
  if (item.kind != Node::Kind::Scalar) {
    KNINJA_TRY(reader.expect_keys(
        item, {"name", "file", "format", "align", "writable", "placement"}, "a constant"));
  }
  ConstantSpec constant;
  if (const Node* name = item.find("name")) {
    KNINJA_ASSIGN(constant.name, reader.identifier(*name, "a constant's name"));
  }
  KNINJA_ASSIGN(constant.file, read_path(reader, item, "constant"));
  constant.format = format_from_suffix(constant.file);
  KNINJA_TRY(reader.choose(
      item, "format", {"raw", "safetensors", "safetensors-index", "npy", "npz"}, constant.format));
  if (constant.format == ConstantFormat::Raw && constant.name.empty()) {
    return reader.error(
        item, "raw bytes need a 'name'",
        "write {name: table, file: table.bin}, or give the 'format' of a file of tensors");
  }
  KNINJA_ASSIGN(constant.align, read_number(reader, item.find("align"), "'align'", constant.align));
  if (!std::has_single_bit(constant.align) || constant.align > kLargestAlignment) {
    return reader.error(*item.find("align"), "'align' must be a power of two, up to 4096");
  }
  KNINJA_ASSIGN(constant.writable, reader.is_on(item.find("writable"), "value of 'writable'"));
  KNINJA_TRY(reader.choose(item, "placement", {"library", "side"}, constant.side));
  return constant;
}

Expected<std::vector<DeviceBinarySpec>> read_device_binaries(const Reader& reader,
                                                             const Node* list) {
  std::vector<DeviceBinarySpec> specs;
  std::map<std::pair<std::string, std::string>, const Node*> seen;
  for (const Node* item : as_list(list)) {
    KNINJA_ASSIGN(const DeviceBinarySpec launch, read_launch(reader, *item));
    KNINJA_ASSIGN(const std::vector<const Node*> archs,
                  reader.scalars(item->find("arch"), "'arch'"));
    for (const Node* arch : archs) {
      if (!is_device_arch(arch->text))
        return reader.error(*arch, cat("unknown arch ", in_quotes(arch->text)),
                            "spell it as sm_90, sm_90a or gfx90a");
      const auto [first, is_new] = seen.emplace(std::pair(launch.kernel, arch->text), arch);
      if (!is_new)
        return reader.error(
            *arch,
            cat("duplicate device binary for ", in_quotes(launch.kernel), " on ", arch->text),
            reader.first_at(*first->second));
      DeviceBinarySpec& spec = specs.emplace_back(launch);
      spec.arch = arch->text;
      if (spec.block.empty()) spec.block = {spec.warps * warp_size(spec.arch)};
      spec.block.resize(3, spec.block[0] == 0 ? 0 : 1);
    }
  }
  return specs;
}

}  // namespace kninja::manifest

#include "rules/constants/formats.h"

#include "rules/elf/elf_bytes.h"
#include "rules/spec/json.h"
#include "rules/spec/span_error.h"

namespace kninja {
namespace {

struct DataType {
  std::string_view name;
  std::string_view numpy;
  uint64_t bits;
};

constexpr std::array<DataType, 23> kDataTypes = {{
    {"BOOL", "b1", 8},  {"U8", "u1", 8},      {"I8", "i1", 8},        {"U16", "u2", 16},
    {"I16", "i2", 16},  {"U32", "u4", 32},    {"I32", "i4", 32},      {"U64", "u8", 64},
    {"I64", "i8", 64},  {"F16", "f2", 16},    {"F32", "f4", 32},      {"F64", "f8", 64},
    {"C64", "c8", 64},  {"C128", "c16", 128}, {"BF16", "", 16},       {"F8_E4M3", "", 8},
    {"F8_E5M2", "", 8}, {"F8_E8M0", "", 8},   {"F8_E4M3FNUZ", "", 8}, {"F8_E5M2FNUZ", "", 8},
    {"F6_E2M3", "", 6}, {"F6_E3M2", "", 6},   {"F4", "", 4},
}};

Error tensor_error(std::string_view name, std::string_view problem) {
  return usage_error(cat("the tensor ", in_quotes(name), " ", problem));
}

Error set_size(Tensor& tensor, const DataType& type) {
  if (tensor.shape.size() > kMaxRank)
    return tensor_error(tensor.name, cat("has more than ", counted(kMaxRank, "dimension")));
  uint64_t bits = std::ranges::count(tensor.shape, 0) > 0 ? 0 : type.bits;
  for (const uint64_t extent : tensor.shape) {
    if (extent > INT64_MAX || __builtin_mul_overflow(bits, extent, &bits))
      return tensor_error(tensor.name, "has a shape too large to be real");
  }
  tensor.dtype = type.name;
  tensor.size = bits / 8 + (bits % 8 != 0 ? 1 : 0);
  return Error::success();
}

Error check_within(const Tensor& tensor, uint64_t file_size) {
  const uint64_t left = file_size - std::min(tensor.offset, file_size);
  if (tensor.offset <= file_size && tensor.size <= left) return Error::success();
  return tensor_error(
      tensor.name, cat("needs ", counted(tensor.size, "byte"),
                       ", but the file is truncated: it has ", std::to_string(left), " of them"));
}

Expected<llvm::json::Value> parse_json_object(std::string_view text) {
  auto value = parse_json("its JSON", text);
  if (!value) return usage_error(llvm::toString(value.takeError()));
  if (value->getAsObject() == nullptr) return usage_error("its JSON is not an object");
  return value;
}

std::optional<std::vector<uint64_t>> whole_numbers(const llvm::json::Array* array) {
  if (array == nullptr) return std::nullopt;
  std::vector<uint64_t> numbers;
  for (const llvm::json::Value& item : *array) {
    const auto approximate = item.getAsNumber();
    const auto number = approximate && *approximate < 0x1p62 ? item.getAsInteger()
                                                             : decltype(item.getAsInteger())();
    if (!number || *number < 0) return std::nullopt;
    numbers.push_back(*number);
  }
  return numbers;
}

Expected<Tensor> read_safetensor(std::string name, const llvm::json::Value& value,
                                 uint64_t data_start) {
  Tensor tensor{std::move(name)};
  const llvm::json::Object* fields = value.getAsObject();
  if (fields == nullptr || !fields->getString("dtype"))
    return tensor_error(tensor.name, "has no dtype");
  if (tensor.name.find('\0') != std::string::npos)
    return tensor_error(tensor.name, "has a NUL in its name");
  const std::string dtype = fields->getString("dtype")->str();
  const auto* type = std::ranges::find(kDataTypes, dtype, &DataType::name);
  if (type == kDataTypes.end())
    return tensor_error(tensor.name, cat("has the unknown dtype ", in_quotes(dtype)));
  const auto shape = whole_numbers(fields->getArray("shape"));
  if (!shape)
    return tensor_error(tensor.name, "has no shape, or one that is not a list of whole numbers");
  tensor.shape = *shape;
  KNINJA_TRY(set_size(tensor, *type));
  const auto range = whole_numbers(fields->getArray("data_offsets"));
  if (!range || range->size() != 2 || range->back() < range->front())
    return tensor_error(tensor.name, "has bad data_offsets");
  if (range->back() - range->front() != tensor.size) {
    return tensor_error(tensor.name,
                        cat("has ", counted(range->back() - range->front(), "byte"),
                            ", but its shape and dtype need ", std::to_string(tensor.size)));
  }
  tensor.offset = data_start + range->front();
  return tensor;
}

/// What follows 'key': in a .npy header, which is a Python dict.
std::string_view npy_field(std::string_view header, std::string_view key) {
  const size_t colon = header.find(
      ':', std::min(header.find(cat("'", key, "'")), header.find(cat("\"", key, "\""))));
  return colon == std::string_view::npos ? "" : trim(header.substr(colon + 1));
}

std::optional<std::vector<uint64_t>> npy_shape(std::string_view text) {
  if (!text.starts_with('(') || !contains(text, ")")) return std::nullopt;
  std::vector<uint64_t> shape;
  for (const std::string_view word : split(text.substr(1, text.find(')') - 1), ", L")) {
    if (llvm::StringRef(word).getAsInteger(10, shape.emplace_back())) return std::nullopt;
  }
  return shape;
}

}  // namespace

Expected<uint64_t> safetensors_header_size(std::string_view first_bytes, uint64_t file_size) {
  if (first_bytes.starts_with("version "))
    return usage_error("it is a Git LFS pointer, not the weights; run: git lfs pull");
  const uint64_t size = little_endian(first_bytes.substr(0, 8));
  if (file_size >= 8 && size <= kMaxJsonSize && size <= file_size - 8) return size;
  return usage_error(size > kMaxJsonSize
                         ? "it is not a safetensors file: its header would be over 100 MB"
                         : "it is truncated within its header");
}

Expected<std::vector<Tensor>> parse_safetensors(std::string_view json, uint64_t file_size) {
  KNINJA_ASSIGN(const llvm::json::Value header, parse_json_object(json));
  std::map<std::string, const llvm::json::Value*> by_name;
  for (const auto& [name, value] : *header.getAsObject()) by_name[name.str()] = &value;
  by_name.erase("__metadata__");
  std::vector<Tensor> tensors;
  for (const auto& [name, value] : by_name) {
    KNINJA_ASSIGN(tensors.emplace_back(), read_safetensor(name, *value, 8 + json.size()));
  }
  std::ranges::stable_sort(
      tensors, {}, [](const Tensor& tensor) { return std::pair(tensor.offset, tensor.size); });
  for (size_t i = 0; i < tensors.size(); ++i) {
    KNINJA_TRY(check_within(tensors[i], file_size));
    if (i > 0 && tensors[i].size > 0 &&
        tensors[i].offset < tensors[i - 1].offset + tensors[i - 1].size) {
      return tensor_error(tensors[i].name, cat("overlaps ", in_quotes(tensors[i - 1].name)));
    }
  }
  return tensors;
}

Expected<std::map<std::string, Strings>> parse_safetensors_index(std::string_view json) {
  KNINJA_ASSIGN(const llvm::json::Value index, parse_json_object(json));
  const llvm::json::Object* map = index.getAsObject()->getObject("weight_map");
  if (map == nullptr) return usage_error("it has no \"weight_map\"");
  std::map<std::string, Strings> shards;
  for (const auto& [name, file] : *map) {
    const auto shard = file.getAsString();
    if (!shard || shard->empty()) return tensor_error(name.str(), "is mapped to no file");
    shards[shard->str()].push_back(name.str());
  }
  for (auto& [shard, names] : shards) std::ranges::sort(names);
  return shards;
}

Expected<Tensor> parse_npy(const std::string& name, std::string_view head, uint64_t file_size) {
  constexpr size_t kPrefix = 8;
  if (!head.starts_with("\x93NUMPY") || head.size() < kPrefix + 4 || head[6] < 1 || head[6] > 3) {
    return tensor_error(name, "is not in NumPy's format, versions 1 to 3, or is truncated");
  }
  const size_t start = kPrefix + (head[6] == 1 ? 2 : 4);
  Tensor tensor{.name = name,
                .offset = start + little_endian(head.substr(kPrefix, start - kPrefix))};
  if (tensor.offset > head.size())
    return tensor_error(name, "has a header that is truncated or too long");
  const std::string_view header = head.substr(start, tensor.offset - start);

  std::string_view descr = npy_field(header, "descr");
  const bool is_plain = descr.size() > 3 && (descr[0] == '\'' || descr[0] == '"');
  descr = is_plain ? descr.substr(1, descr.find(descr[0], 1) - 1) : "";
  const auto* type = descr.size() < 2
                         ? kDataTypes.end()
                         : std::ranges::find(kDataTypes, descr.substr(1), &DataType::numpy);
  if (type == kDataTypes.end() || !contains("<>|=", descr.substr(0, 1))) {
    return tensor_error(name, cat("is not of a plain number type",
                                  descr.empty() ? "" : ": its dtype is " + in_quotes(descr)));
  }
  if (descr[0] == '>' && type->bits > 8)
    return tensor_error(name, "is big-endian; save a little-endian copy");
  const auto shape = npy_shape(npy_field(header, "shape"));
  const std::string_view order = npy_field(header, "fortran_order");
  if (!shape || !starts_with_any(order, {"True", "False"}))
    return tensor_error(name, "has a malformed header");
  if (order.starts_with("True") && shape->size() > 1)
    return tensor_error(name, "is in Fortran order; save numpy.ascontiguousarray() of it");
  tensor.shape = *shape;
  KNINJA_TRY(set_size(tensor, *type));
  KNINJA_TRY(check_within(tensor, file_size));
  return tensor;
}

}  // namespace kninja

// A library's constants, once their files have been read, and where each one's bytes go.
#pragma once

#include <map>

#include "rules/spec/spec.h"

namespace kninja {

inline constexpr size_t kMaxTensors = 100'000;
inline constexpr size_t kMaxRank = 32;

enum class Area : uint8_t { ReadOnly, Writable, Side };

struct Tensor {
  std::string name;
  std::string dtype;
  std::vector<uint64_t> shape;
  uint64_t size = 0;

  std::string file;     ///< Absolute, or from the project's root.
  uint64_t offset = 0;  ///< In `file`, or in the compressed member.
  /// If it is compressed: its member's place in the zip's directory. See unpack_compressed().
  std::vector<uint64_t> zip_position;
  std::string content;  ///< Equal for equal bytes.

  uint32_t align = 64;
  bool writable = false;
  bool side = false;
  std::string symbol;     ///< What "_start" and "_end" follow, or empty.
  bool declared = false;  ///< Whether the header declares those.

  Area area() const { return side ? Area::Side : writable ? Area::Writable : Area::ReadOnly; }

  KNINJA_FIELDS(name, dtype, shape, size, file, offset, zip_position, content, align, writable,
                side, symbol, declared)
};

struct DeviceBinary {
  DeviceBinarySpec spec;
  Tensor bytes;

  KNINJA_FIELDS(spec, bytes)
};

struct Constants {
  std::vector<Tensor> tensors;  ///< Sorted by name.
  std::vector<DeviceBinary> binaries;
  std::string side_signature;  ///< 64 hex digits, or empty if there is no side file.

  bool has_tensor_files = false;  ///< Even if they hold nothing.

  bool empty() const { return !has_tensor_files && binaries.empty(); }
  /// The tensors, then the binaries' bytes.
  std::vector<const Tensor*> all() const;

  KNINJA_FIELDS(tensors, binaries, side_signature, has_tensor_files)
};

/// Points into its Constants.
struct Layout {
  std::vector<const Tensor*> stored;          ///< In order. Equal read-only tensors are here once.
  std::map<const Tensor*, uint64_t> offsets;  ///< Of every tensor of the area.
  uint64_t size = 0;
  uint32_t align = 1;
};

/// Offsets begin at `start`.
Layout lay_out(const Constants& constants, Area area, uint64_t start = 0);

/// Sorts the tensors, refuses two of one name, and gives symbols to those that have none yet.
Error name_tensors(const std::string& library, std::vector<Tensor>& tensors);

/// Each character that cannot be in an identifier becomes '_'.
std::string as_identifier(std::string_view text);

}  // namespace kninja

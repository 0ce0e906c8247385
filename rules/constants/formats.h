// The headers of tensor files. Each reader takes any bytes, and checks every size and offset.
// An error does not name the file.
#pragma once

#include "rules/constants/constants.h"

namespace kninja {

/// As the format's own library has it.
inline constexpr uint64_t kMaxJsonSize = 100'000'000;
/// Enough of a .npy file to hold any header that is accepted.
inline constexpr size_t kNpyHeadSize = 16384;

/// The length of the JSON that follows a safetensors file's first 8 bytes.
Expected<uint64_t> safetensors_header_size(std::string_view first_bytes, uint64_t file_size);
/// Sets name, dtype, shape, size and offset. In the order of their offsets.
Expected<std::vector<Tensor>> parse_safetensors(std::string_view json, uint64_t file_size);

/// For each shard's file name, the tensors that it holds.
Expected<std::map<std::string, Strings>> parse_safetensors_index(std::string_view json);

/// `head` is the start of a .npy file of `file_size` bytes.
Expected<Tensor> parse_npy(const std::string& name, std::string_view head, uint64_t file_size);

}  // namespace kninja

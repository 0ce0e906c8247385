// Little-endian numbers and tables, from bytes and back.
#pragma once

#include <elf.h>

#include <cstring>
#include <string>
#include <vector>

namespace kninja {

template <class T>
std::vector<T> unpack(std::string_view bytes) {
  std::vector<T> items(bytes.size() / sizeof(T));
  if (!items.empty()) std::memcpy(items.data(), bytes.data(), items.size() * sizeof(T));
  return items;
}

template <class T>
std::string pack(const std::vector<T>& items) {
  std::string bytes(items.size() * sizeof(T), '\0');
  if (!items.empty()) std::memcpy(bytes.data(), items.data(), bytes.size());
  return bytes;
}

inline std::string_view name_at(const std::string& table, size_t offset) {
  return offset < table.size() ? table.c_str() + offset : "";
}

inline uint64_t little_endian(std::string_view bytes) {
  uint64_t value = 0;
  for (size_t i = bytes.size(); i > 0; --i) value = value << 8 | static_cast<uint8_t>(bytes[i - 1]);
  return value;
}

inline bool fits(std::string_view bytes, uint64_t offset, uint64_t size) {
  return offset <= bytes.size() && size <= bytes.size() - offset;
}

/// All ones if it lies past the end.
inline uint64_t number_at(std::string_view bytes, uint64_t offset, size_t size = 8) {
  return fits(bytes, offset, size) ? little_endian(bytes.substr(offset, size)) : UINT64_MAX;
}

}  // namespace kninja

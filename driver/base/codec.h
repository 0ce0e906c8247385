// The one binary encoding behind keys, records and job files.
//
// Integers are LEB128; strings and lists carry their length; a struct is its fields in order. So
// no two values of a type share an encoding, which keys rely on, and paths need not be UTF-8,
// which rules out JSON. A shared text is its digest, and is kept apart from the bytes.
#pragma once

#include <algorithm>
#include <bit>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "driver/base/digest.h"
#include "rules/spec/shared_text.h"

namespace kninja {

template <class T>
concept Scalar = std::is_integral_v<T> || std::is_enum_v<T>;
template <class T>
concept HasFields = requires(const T& value) {
  value.fields();
};

/// A template only so that a string does not convert to its argument.
Digest digest_of(const std::same_as<SharedText> auto& text) {
  return {text.fingerprint([](std::string_view bytes) { return digest_of(bytes).bytes; })};
}

class Encoder {
 public:
  template <Scalar T>
  void put(T value) {
    auto number = static_cast<uint64_t>(value);  // NOLINT(bugprone-signed-char-misuse)
    for (; number >= 0x80; number >>= 7) bytes += static_cast<char>(number | 0x80);
    bytes += static_cast<char>(number);
  }
  void put(double value) { put(std::bit_cast<uint64_t>(value)); }
  void put(std::string_view text) {
    put(text.size());
    bytes += text;
  }
  void put(const std::same_as<SharedText> auto& text) {
    put(texts.try_emplace(digest_of(text), text).first->first);
  }
  template <size_t N>
  void put(const std::array<uint8_t, N>& raw) {
    bytes.append(raw.begin(), raw.end());
  }
  template <class T>
  void put(const std::vector<T>& items) {
    put(items.size());
    for (const T& item : items) put(item);
  }
  template <class K, class V, class C>
  void put(const std::map<K, V, C>& pairs) {
    put(pairs.size());
    for (const auto& [key, value] : pairs) {
      put(key);
      put(value);
    }
  }
  template <HasFields T>
  void put(const T& value) {
    std::apply([this](const auto&... field) { (this->put(field), ...); }, value.fields());
  }

  std::string bytes;
  std::map<Digest, SharedText> texts;  ///< Those that `bytes` name.
};

/// Takes any bytes: a length is never trusted beyond what is left.
class Decoder {
 public:
  explicit Decoder(std::string_view bytes) : rest_(bytes) {}

  bool done() const { return rest_.empty(); }

  template <Scalar T>
  bool get(T& value) {
    uint64_t number = 0;
    for (int shift = 0; shift < 64 && !rest_.empty(); shift += 7) {
      const auto byte = static_cast<uint8_t>(rest_[0]);
      rest_.remove_prefix(1);
      number |= static_cast<uint64_t>(byte & 0x7f) << shift;
      value = static_cast<T>(number);
      if (byte < 0x80) return true;
    }
    return false;
  }
  bool get(double& value) {
    uint64_t bits = 0;
    const bool good = get(bits);
    value = std::bit_cast<double>(bits);
    return good;
  }
  bool get(std::string& text) {
    size_t size = 0;
    if (!get_size(size)) return false;
    text = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return true;
  }
  bool get(SharedText& text) {
    Digest digest;
    const auto found = get(digest) ? texts.find(digest) : texts.end();
    if (found != texts.end()) text = found->second;
    return found != texts.end();
  }
  template <size_t N>
  bool get(std::array<uint8_t, N>& raw) {
    if (rest_.size() < N) return false;
    std::copy_n(rest_.begin(), N, raw.begin());
    rest_.remove_prefix(N);
    return true;
  }
  template <class T>
  bool get(std::vector<T>& items) {
    size_t size = 0;
    bool good = get_size(size);
    items.clear();
    while (good && items.size() < size) good = get(items.emplace_back());
    return good;
  }
  template <class K, class V, class C>
  bool get(std::map<K, V, C>& pairs) {
    size_t size = 0;
    bool good = get_size(size);
    pairs.clear();
    for (; good && size > 0; --size) {
      K key;
      good = get(key) && get(pairs.try_emplace(pairs.end(), std::move(key))->second);
    }
    return good;
  }
  template <HasFields T>
  bool get(T& value) {
    return std::apply([this](auto&... field) { return (this->get(field) && ...); }, value.fields());
  }

  std::map<Digest, SharedText> texts;  ///< Those that the bytes may name.

 private:
  bool get_size(size_t& size) { return get(size) && size <= rest_.size(); }

  std::string_view rest_;
};

template <class... T>
std::string encode(const T&... values) {
  Encoder encoder;
  (encoder.put(values), ...);
  return std::move(encoder.bytes);
}

template <class T>
std::optional<T> decode(std::string_view bytes) {
  Decoder decoder(bytes);
  T value{};
  if (!decoder.get(value) || !decoder.done()) return std::nullopt;
  return value;
}

/// Whether the bytes are a list of T whose items all pass the test. The list is never built.
template <class T, class Test>
bool all_of_encoded(std::string_view bytes, Test test) {
  Decoder decoder(bytes);
  size_t size = 0;
  bool good = decoder.get(size);
  for (T item{}; good && size > 0; --size) good = decoder.get(item) && test(item);
  return good && decoder.done();
}

template <class... T>
RecipeKey make_key(const T&... values) {
  return {digest_of(encode(values...))};
}

/// A file's bytes: the line "kninja <label>", the SHA-256 of that line and the payload, and the
/// payload. The label names the format and its version.
std::string seal(std::string_view label, std::string_view payload);
/// Nothing if the label differs or any byte is damaged.
std::optional<std::string_view> unseal(std::string_view label, std::string_view bytes);

template <class T>
std::optional<T> decode_sealed(std::string_view label, std::string_view bytes) {
  const auto payload = unseal(label, bytes);
  return payload ? decode<T>(*payload) : std::nullopt;
}

}  // namespace kninja

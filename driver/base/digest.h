// SHA-256 digests, and the keys made from them.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "toolchains/support/fields.h"

namespace kninja {

struct Digest {
  std::array<uint8_t, 32> bytes{};

  std::string hex() const;
  /// The 16 digits in a hashed file name.
  std::string short_hex() const { return hex().substr(0, 16); }
  static std::optional<Digest> from_hex(std::string_view hex);

  auto operator<=>(const Digest&) const = default;
  KNINJA_FIELDS(bytes)
};

/// Names an action by all that is known before it runs. Not the digest of any blob.
struct RecipeKey {
  Digest digest;

  auto operator<=>(const RecipeKey&) const = default;
  KNINJA_FIELDS(digest)
};

class Hasher {
 public:
  Hasher();
  ~Hasher();
  void add(std::string_view bytes);
  Digest finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

Digest digest_of(std::string_view bytes);
/// Takes the same time wherever they differ.
bool same_secretly(const Digest& a, const Digest& b);

}  // namespace kninja

// Small facts about files, which all of a user's processes on one machine remember together.
//
// It is a table of fixed size in one file, with no locks: each slot has a checksum, so a torn or
// damaged one is only a fact to work out again.
#pragma once

#include "driver/base/codec.h"
#include "driver/base/files.h"

namespace kninja {

class Memo {
 public:
  /// The digests of files, by stamp.
  static Memo of_digests() { return {"digests1", 64, 1U << 18}; }
  /// Anything of up to about a thousand bytes.
  static Memo of_notes() { return {"notes1", 1024, 1U << 15}; }

  template <class T>
  std::optional<T> get(const RecipeKey& key) const {
    const std::optional<std::string> bytes = get_bytes(key);
    return bytes ? decode<T>(*bytes) : std::nullopt;
  }
  /// A value that is too long is left out.
  void put(const RecipeKey& key, std::string_view value) const;

 private:
  Memo(std::string_view name, size_t slot_size, size_t slots);

  std::optional<std::string> get_bytes(const RecipeKey& key) const;
  /// The slots that the key may be in, and where they begin.
  std::pair<std::string, off_t> read_bucket(const RecipeKey& key) const;

  FileDescriptor file_;
  size_t slot_size_;
  size_t slots_;
};

}  // namespace kninja

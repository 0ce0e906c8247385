// Finds the record of a recipe whose inputs are all as they were.
#pragma once

#include <set>
#include <unordered_map>

#include "driver/store/digest_cache.h"

namespace kninja {

/// Remembers what it has seen, so it stands for one moment: make a new one to look again.
class Lookup {
 public:
  Lookup(const Store& store, DigestCache& digests, std::string root, Environment environment);

  /// Adds to the environment that inputs are checked against. Call it before any look-up.
  void define(const Environment& more) { environment_.insert(more.begin(), more.end()); }

  enum class Batched : uint8_t { Allowed, Refused };
  /// A hit counts as a use of the record and its blobs.
  std::optional<Record> find(const RecipeKey& key, Batched batched = Batched::Allowed);

  bool inputs_hold(const Record& record);
  bool holds(const Input& input);
  /// Call it when blobs have arrived.
  void forget_blobs();

  /// From now on find() passes over records with this output, whose blob is missing or damaged.
  void distrust(const Digest& output) { distrusted_.insert(output); }

  /// What differs now from the record's inputs, in words.
  Strings changes(const Record& record);

 private:
  std::optional<Inputs> load(const Digest& inputs) const;
  /// Nothing if the file system cannot tell.
  std::optional<bool> has_file(const std::string& path);

  const Store& store_;
  DigestCache& digests_;
  std::string root_;
  Environment environment_;
  std::map<Digest, bool> lists_;
  std::unordered_map<std::string, bool> folders_;
  std::unordered_map<std::string, std::optional<Digest>> files_;
  std::set<Digest> marked_;
  std::set<Digest> distrusted_;
};

}  // namespace kninja

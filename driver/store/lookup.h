// Finds the record of a recipe whose inputs are all as they were.
#pragma once

#include <set>
#include <unordered_map>

#include "driver/base/seen_paths.h"
#include "driver/store/digest_cache.h"

namespace kninja {

/// Remembers what it has seen, so it stands for one moment: make a new one to look again.
class Lookup {
 public:
  Lookup(const Store& store, DigestCache& digests, std::string root, Environment environment);

  /// Adds to the environment that inputs are checked against. Call it before any look-up.
  void define(const Environment& more) { environment_.insert(more.begin(), more.end()); }

  /// For inputs whose names have to be spelled out before they are paths.
  void spell_with(std::function<std::string(const std::string&)> spell) {
    spell_ = std::move(spell);
  }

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

  std::optional<Inputs> load(const Digest& inputs) const;

 private:
  std::string name_of(const Input& input) const { return spell_ ? spell_(input.name) : input.name; }
  bool all_hold(std::string_view encoded_inputs);

  const Store& store_;
  DigestCache& digests_;
  std::string root_;
  Environment environment_;
  std::function<std::string(const std::string&)> spell_;
  std::map<Digest, bool> lists_;
  SeenPaths paths_;
  std::unordered_map<std::string, std::optional<Digest>> files_;
  std::set<Digest> marked_;
  std::set<Digest> distrusted_;
};

}  // namespace kninja

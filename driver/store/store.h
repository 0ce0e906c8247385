// The content-addressed store.
//
// Every file is named by a digest, appears by rename, and is checked when it is read. So any file
// may vanish or be damaged at any moment: that is a miss, never a wrong result, and neither readers
// nor the collector need a lock.
#pragma once

#include "driver/base/codec.h"
#include "driver/base/files.h"
#include "driver/store/location.h"
#include "driver/store/schema.h"

namespace kninja {

/// Under a cache folder. Names the version of the layout and of all formats in it.
inline constexpr std::string_view kStoreFolder = "v1";

enum class Category : uint8_t { Blobs, Records, History, Probes, Hosts, Guarded };
inline constexpr std::array kCategories = {Category::Blobs,  Category::Records, Category::History,
                                           Category::Probes, Category::Hosts,   Category::Guarded};

std::string_view category_name(Category category);
std::string category_folder(const std::string& cache, Category category);
/// What the file for `name` is sealed with. Blobs are not sealed; their name is their digest.
std::string file_label(Category category, const Digest& name);

/// Safe to use from several threads.
class Store {
 public:
  explicit Store(StoreLocation location) : location_(std::move(location)) {}

  const StoreLocation& location() const { return location_; }
  /// A file of the writable layer that is in no category, such as "locks".
  std::string own_file(std::string_view name) const;

  std::optional<std::string> read_blob(const Digest& digest) const;
  /// The path of a blob that is whole. It may vanish at any moment.
  std::optional<std::string> find_blob(const Digest& digest) const;
  /// False if no layer has the blob whole.
  Expected<bool> copy_blob(const Digest& digest, const std::string& to,
                           std::optional<mode_t> mode = std::nullopt) const;
  Error put_blob(const Digest& digest, std::string_view bytes) const;
  Error put_blob_from(const Digest& digest, const std::string& path) const;
  /// As put_blob_from(), for a large file that no one else writes. It may be gone afterwards.
  Error move_blob_from(const Digest& digest, const std::string& path) const;
  /// Of the first layer that has a file of that name, which may be damaged.
  std::optional<std::string> blob_path(const Digest& digest) const;

  /// The caller checks the digest of what it writes, and commits with the location's file_mode().
  Expected<AtomicFile> begin_blob(const Digest& digest, uint64_t size) const;

  /// Of all layers, newest first.
  std::vector<Record> records(const RecipeKey& key) const {
    return read_all<Record>(Category::Records, key);
  }
  /// Its blobs must be there already.
  Error add_record(const RecipeKey& key, const Record& record) const;

  std::vector<PastCompile> history(const RecipeKey& name) const {
    return read_all<PastCompile>(Category::History, name);
  }
  Error add_history(const RecipeKey& name, const PastCompile& compile, size_t most = 4) const;

  /// Of all layers, in the order in which they were stored.
  std::vector<GuardedEntry> guarded_entries(const RecipeKey& key) const {
    return read_all<GuardedEntry>(Category::Guarded, key);
  }
  /// One with the guard of an older one takes its place.
  Error add_guarded_entries(const RecipeKey& key, const std::vector<GuardedEntry>& entries) const;

  /// From the first layer that has it.
  template <class T>
  std::optional<T> read(Category category, const RecipeKey& key) const {
    const Strings payloads = read_layers(category, key);
    return payloads.empty() ? std::nullopt : decode<T>(payloads[0]);
  }
  Error write(Category category, const RecipeKey& key, std::string_view payload) const;

  /// Moves a file to the end of the line for eviction.
  void mark_used(Category category, const Digest& name) const;
  /// Adds a line to the location's `use_log`, if it has one. Marking or writing a file does so.
  void log_use(std::string_view folder, const Digest& name) const;
  void remove(Category category, const Digest& name) const;

 private:
  Strings paths_of(Category category, const Digest& name) const;
  Strings read_layers(Category category, const RecipeKey& key) const;
  Error put(Category category, const Digest& name, uint64_t size,
            const std::function<Error(const std::string&)>& write_to) const;

  template <class T>
  std::vector<T> read_all(Category category, const RecipeKey& key) const {
    std::vector<T> all;
    for (const std::string& payload : read_layers(category, key))
      append(all, decode<std::vector<T>>(payload).value_or(std::vector<T>()));
    return all;
  }

  StoreLocation location_;
};

}  // namespace kninja

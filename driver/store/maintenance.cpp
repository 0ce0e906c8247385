#include "driver/store/maintenance.h"

#include <unistd.h>

#include "driver/base/lock_file.h"
#include "driver/store/timing_store.h"

namespace kninja {
namespace {

struct StoredFile {
  Category category;
  Digest name;
  int64_t used;
  uint64_t size;
};

bool is_real_directory(const std::string& path) {
  const auto stamp = stamp_of(path, Links::Keep);
  return stamp && stamp->is_directory();
}

/// Also removes what a killed writer left, once no writer could still be at it.
template <class Visit>
void for_each_file(const Store& store, const Visit& visit) {
  constexpr int64_t kHour = 3'600'000'000'000;
  for (const Category category : kCategories) {
    const std::string folder = category_folder(store.location().writable, category);
    for (const std::string& prefix :
         is_real_directory(folder) ? list_directory(folder) : Strings()) {
      const std::string dir = join_path(folder, prefix);
      if (prefix.size() != 2 || !is_real_directory(dir)) continue;
      for (const std::string& file : list_directory(dir)) {
        const std::string path = join_path(dir, file);
        const auto stamp = stamp_of(path, Links::Keep);
        if (!stamp || !stamp->is_file()) continue;
        if (const auto name = Digest::from_hex(file); name && file.starts_with(prefix)) {
          visit(StoredFile{category, *name, stamp->modified, disk_size(stamp->size)}, path);
        } else if (file.starts_with(AtomicFile::kTemporaryPrefix) &&
                   stamp->modified + kHour < now() && !store.location().frozen) {
          ::unlink(path.c_str());
        }
      }
    }
  }
}

bool exceeds(const Usage& usage, const StoreLocation& location, uint64_t tenths) {
  return (location.max_size != 0 &&
          usage.bytes > location.max_size - location.max_size / 10 * (10 - tenths)) ||
         (location.max_files != 0 && usage.files * 10 > location.max_files * tenths);
}

Usage evict(const Store& store, bool everything) {
  const std::optional<Usage> before = read_usage(store);
  std::vector<StoredFile> files;
  Usage left;
  for_each_file(store, [&](const StoredFile& file, const std::string&) {
    files.push_back(file);
    left = {left.bytes + file.size, left.files + 1};
  });
  const Usage found = left;
  if (everything || exceeds(left, store.location(), 10)) {
    // A file that could never fit goes first, rather than after it has pushed out all the rest.
    const auto rank = [&](const StoredFile& file) {
      return std::pair(!exceeds({file.size, 0}, store.location(), 9), file.used);
    };
    std::ranges::sort(files, {}, rank);
    for (const StoredFile& file : files) {
      if (!everything && !exceeds(left, store.location(), 9)) break;
      store.remove(file.category, file.name);
      left = {left.bytes - file.size, left.files - 1};
    }
  }
  correct_usage(store, before, left);
  return {found.bytes - left.bytes, found.files - left.files};
}

/// Two collectors at once would each take the other's correction for new files.
std::optional<Usage> evict_in_turn(const Store& store, bool everything,
                                   std::chrono::seconds timeout) {
  const LockFile turn(store.own_file("usage"), store.location().file_mode());
  if (!value_of(turn.lock(1, timeout)).value_or(false) && timeout.count() == 0) return std::nullopt;
  return evict(store, everything);
}

constexpr std::chrono::seconds kTimeout(60);

}  // namespace

StoreStats store_stats(const Store& store) {
  StoreStats stats;
  for_each_file(store, [&](const StoredFile& file, const std::string&) {
    stats.usage = {stats.usage.bytes + file.size, stats.usage.files + 1};
    stats.recipes += file.category == Category::Records ? 1 : 0;
    stats.blobs += file.category == Category::Blobs ? 1 : 0;
  });
  return stats;
}

Usage collect(const Store& store) {
  return evict_in_turn(store, false, kTimeout).value_or(Usage{});
}

void collect_if_full(const Store& store) {
  const auto usage = read_usage(store);
  if (!usage || exceeds(*usage, store.location(), 10))
    evict_in_turn(store, false, std::chrono::seconds(0));
}

Usage clear(const Store& store) { return evict_in_turn(store, true, kTimeout).value_or(Usage{}); }

std::vector<Digest> stored_names(const Store& store, Category category) {
  std::vector<Digest> names;
  for_each_file(store, [&](const StoredFile& file, const std::string&) {
    if (file.category == category) names.push_back(file.name);
  });
  return names;
}

Verification verify(const Store& store) {
  Verification result;
  for_each_file(store, [&](const StoredFile& file, const std::string& path) {
    ++result.checked;
    const bool whole =
        file.category == Category::Blobs
            ? value_of(digest_file(path)) == file.name
            : unseal(file_label(file.category, file.name), read_if_present(path).value_or(""))
                  .has_value();
    // One that was evicted meanwhile is not damaged.
    if (whole || !is_file(path)) return;
    result.damaged.push_back(path);
    if (!store.location().frozen) ::unlink(path.c_str());
  });
  append(result.damaged, verify_tables(store, result.checked));
  return result;
}

}  // namespace kninja

#include "driver/store/store.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "driver/base/lock_file.h"
#include "driver/store/usage.h"

namespace kninja {
namespace {

constexpr size_t kRecordsPerRecipe = 16;

std::string stored_path(const std::string& cache, Category category, const Digest& name) {
  const std::string hex = name.hex();
  return cat(category_folder(cache, category), "/", std::string_view(hex).substr(0, 2), "/", hex);
}

/// Two writers can each read the list and write it back, losing one addition. That is a later miss.
template <class T, class Same>
std::string with_newest(std::vector<T> items, const T& newest, size_t most, const Same& replaces) {
  std::erase_if(items, replaces);
  items.insert(items.begin(), newest);
  items.resize(std::min(items.size(), most));
  return encode(items);
}

}  // namespace

std::string_view category_name(Category category) {
  constexpr std::array<std::string_view, kCategories.size()> kNames = {
      "blobs", "records", "history", "probes", "hosts", "guarded"};
  return kNames.at(static_cast<size_t>(category));
}

std::string category_folder(const std::string& cache, Category category) {
  return cat(cache, "/", kStoreFolder, "/", category_name(category));
}

std::string file_label(Category category, const Digest& name) {
  return cat(category_name(category), " ", kStoreFolder, " ", name.hex());
}

std::string Store::own_file(std::string_view name) const {
  const std::string folder = join_path(location_.writable, kStoreFolder);
  best_effort(make_directories(folder, location_.folder_mode));
  return join_path(folder, name);
}

Strings Store::paths_of(Category category, const Digest& name) const {
  Strings paths = {stored_path(location_.writable, category, name)};
  for (const std::string& layer : location_.read_only)
    paths.push_back(stored_path(layer, category, name));
  return paths;
}

std::optional<std::string> Store::read_blob(const Digest& digest) const {
  for (const std::string& path : paths_of(Category::Blobs, digest)) {
    if (auto bytes = read_if_present(path); bytes && digest_of(*bytes) == digest) return bytes;
  }
  return std::nullopt;
}

std::optional<std::string> Store::find_blob(const Digest& digest) const {
  for (const std::string& path : paths_of(Category::Blobs, digest)) {
    if (value_of(digest_file(path)) == digest) return path;
  }
  return std::nullopt;
}

Expected<bool> Store::copy_blob(const Digest& digest, const std::string& to,
                                std::optional<mode_t> mode) const {
  for (const std::string& path : paths_of(Category::Blobs, digest)) {
    KNINJA_ASSIGN(const bool copied, copy_verified(path, to, digest, mode));
    if (copied) return true;
  }
  return false;
}

Error Store::put(Category category, const Digest& name, uint64_t size,
                 const std::function<Error(const std::string&)>& write_to) const {
  const std::string path = stored_path(location_.writable, category, name);
  log_use(category_name(category), name);
  // Counted first, so a writer that is killed leaves the usage too high, never too low.
  const auto replaced = stamp_of(path);
  const uint64_t before = replaced ? disk_size(replaced->size) : 0;
  if (disk_size(size) > before) add_usage(*this, {disk_size(size) - before, replaced ? 0U : 1U});
  // A collection may remove the folder while it is still empty.
  const std::string folder(parent_path(path));
  for (int attempts_left = 2;; --attempts_left) {
    KNINJA_TRY(make_directories(folder, location_.folder_mode));
    Error error = write_to(path);
    if (!error || attempts_left == 0) return error;
    best_effort(std::move(error));
  }
}

Error Store::put_blob(const Digest& digest, std::string_view bytes) const {
  return put(Category::Blobs, digest, bytes.size(), [&](const std::string& path) {
    return write_file(path, bytes, location_.file_mode());
  });
}

Error Store::put_blob_from(const Digest& digest, const std::string& path) const {
  return put(Category::Blobs, digest, stamp_of(path).value_or(Stamp{}).size,
             [&](const std::string& blob) -> Error {
               KNINJA_ASSIGN(const bool copied,
                             copy_verified(path, blob, digest, location_.file_mode()));
               return copied ? Error::success()
                             : failure(cat("'", path, "' changed before it was stored"));
             });
}

Error Store::move_blob_from(const Digest& digest, const std::string& path) const {
  const bool is_near = stamp_of(path).value_or(Stamp{}).device ==
                       stamp_of(location_.writable).value_or(Stamp{}).device;
  // A file that is moved keeps its group, which a shared cache may not have.
  if (!is_near || location_.folder_mode != 0700) return put_blob_from(digest, path);
  return put(Category::Blobs, digest, stamp_of(path).value_or(Stamp{}).size,
             [&](const std::string& blob) -> Error {
               ::chmod(path.c_str(), location_.file_mode());
               if (::rename(path.c_str(), blob.c_str()) == 0) return Error::success();
               return copy_verified(path, blob, digest, location_.file_mode()).takeError();
             });
}

std::optional<std::string> Store::blob_path(const Digest& digest) const {
  const Strings paths = paths_of(Category::Blobs, digest);
  const auto found = std::ranges::find_if(paths, is_file);
  return found == paths.end() ? std::nullopt : std::optional(*found);
}

Expected<AtomicFile> Store::begin_blob(const Digest& digest, uint64_t size) const {
  std::optional<AtomicFile> file;
  KNINJA_TRY(put(Category::Blobs, digest, size, [&](const std::string& path) -> Error {
    KNINJA_ASSIGN(AtomicFile created, AtomicFile::create(path));
    file.emplace(std::move(created));
    return Error::success();
  }));
  return std::move(*file);
}

Strings Store::read_layers(Category category, const RecipeKey& key) const {
  Strings payloads;
  for (const std::string& path : paths_of(category, key.digest)) {
    const auto bytes = read_if_present(path);
    if (!bytes) continue;
    if (const auto payload = unseal(file_label(category, key.digest), *bytes))
      payloads.emplace_back(*payload);
  }
  return payloads;
}

Error Store::write(Category category, const RecipeKey& key, std::string_view payload) const {
  const std::string bytes = seal(file_label(category, key.digest), payload);
  return put(category, key.digest, bytes.size(), [&](const std::string& path) {
    return write_file(path, bytes, location_.file_mode());
  });
}

Error Store::add_record(const RecipeKey& key, const Record& record) const {
  return write(Category::Records, key,
               with_newest(records(key), record, kRecordsPerRecipe, [&](const Record& old) {
                 return old.inputs == record.inputs &&
                        (old.batch_size == 1) == (record.batch_size == 1);
               }));
}

Error Store::add_history(const RecipeKey& name, const PastCompile& compile, size_t most) const {
  return write(Category::History, name,
               with_newest(history(name), compile, most,
                           [&](const PastCompile& old) { return old.key == compile.key; }));
}

Error Store::add_guarded_entries(const RecipeKey& key,
                                 const std::vector<GuardedEntry>& entries) const {
  // Without the lock one of two writers' entries could be lost, which would be a later miss.
  const LockFile turn(own_file("usage"), location_.file_mode());
  value_of(turn.lock(2, std::chrono::seconds(5)));
  std::vector<GuardedEntry> all;
  merge_entries(all, guarded_entries(key));
  merge_entries(all, entries);
  return write(Category::Guarded, key, encode(all));
}

void Store::log_use(std::string_view folder, const Digest& name) const {
  if (location_.use_log.empty()) return;
  const std::string line = cat(folder, " ", name.hex(), "\n");
  const FileDescriptor log = open_file(location_.use_log, O_WRONLY | O_APPEND | O_CREAT, 0666);
  if (log) std::ignore = ::write(log.get(), line.data(), line.size());
}

void Store::mark_used(Category category, const Digest& name) const {
  log_use(category_name(category), name);
  touch(stored_path(location_.writable, category, name));
}

void Store::remove(Category category, const Digest& name) const {
  const std::string path = stored_path(location_.writable, category, name);
  ::unlink(path.c_str());
  ::rmdir(std::string(parent_path(path)).c_str());  // Fails unless that was its last file.
}

}  // namespace kninja

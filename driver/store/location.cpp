#include "driver/store/location.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "driver/base/files.h"
#include "driver/base/machine.h"
#include "driver/base/variables.h"
#include "driver/store/store.h"

namespace kninja {
namespace {

constexpr mode_t kAnyWrite = S_IWUSR | S_IWGRP | S_IWOTH;

/// Two users can have one HOME, as under sudo; the second gets a folder of its own.
std::string default_cache(const Environment& environment) {
  std::string parent = variable(environment, "XDG_CACHE_HOME");
  if (!parent.starts_with('/')) {
    const std::string home = variable(environment, "HOME");
    if (home.empty()) return "";
    parent = join_path(home, ".cache");
  }
  const std::string path = join_path(parent, "kninja");
  const auto status = stamp_of(path);
  return status && status->owner != ::geteuid() ? cat(path, "-", std::to_string(::geteuid()))
                                                : path;
}

/// A cache holds code that this user will run, so whoever can write it can act as this user.
Error check_trust(const std::string& cache) {
  Strings folders = {cache, join_path(cache, kStoreFolder)};
  for (const Category category : kCategories) folders.push_back(category_folder(cache, category));
  for (const std::string& path : folders) {
    const auto status = stamp_of(path);
    if (!status && !errno_means_absent()) return system_failure("examine", path);
    if (!status) continue;
    const bool foreign = status->owner != ::geteuid() && status->owner != 0;
    if (!foreign && (status->mode & (S_IWGRP | S_IWOTH)) == 0) continue;
    return usage_error(cat("the cache '", path, "' ",
                           foreign ? "belongs to another user" : "can be written by other users",
                           ", who could plant code in it\n",
                           foreign
                               ? "choose another with KNINJA_CACHE_DIR"
                               : cat("make it private with: chmod -R go-w ", shell_quote(cache)),
                           "\nor, if you trust them, declare it shared: KNINJA_CACHE_SHARED=1"));
  }
  return Error::success();
}

/// The permission bits count for root too: they are how a baked cache says that it is finished.
bool can_write(const std::string& cache) {
  return std::ranges::all_of(Strings{cache, join_path(cache, kStoreFolder)},
                             [&](const std::string& path) {
                               const auto status = stamp_of(path);
                               if (!status) return path != cache && errno == ENOENT;
                               return S_ISDIR(status->mode) && (status->mode & kAnyWrite) != 0 &&
                                      ::access(path.c_str(), W_OK) == 0;
                             });
}

Expected<uint64_t> limit_from(const Environment& environment, const char* name,
                              const char* otherwise) {
  const std::string text = variable(environment, name);
  return parse_size(name, text.empty() ? otherwise : text);
}

}  // namespace

Expected<StoreLocation> locate_store(const Environment& environment,
                                     const std::string& last_resort) {
  StoreLocation location;
  KNINJA_ASSIGN(location.max_size, limit_from(environment, "KNINJA_CACHE_MAX_SIZE", "10G"));
  KNINJA_ASSIGN(location.max_files, limit_from(environment, "KNINJA_CACHE_MAX_FILES", "1000000"));
  const bool shared = is_switched_on(environment, "KNINJA_CACHE_SHARED");
  if (const std::string log = variable(environment, "KNINJA_USE_LOG"); !log.empty()) {
    location.use_log = absolute_path(log);
    if (!open_file(location.use_log, O_WRONLY | O_APPEND | O_CREAT, 0666))
      return system_failure("write KNINJA_USE_LOG", log);
  }
  const std::string chosen = variable(environment, "KNINJA_CACHE_DIR");

  for (const std::string& candidate : {chosen, default_cache(environment), last_resort}) {
    if (candidate.empty()) continue;
    const std::string path = absolute_path(candidate);
    best_effort(
        make_directories(std::string(parent_path(path)), candidate == chosen ? 0755 : 0700));
    Error made = make_directories(
        path, shared && candidate == chosen ? std::nullopt : std::optional<mode_t>(0700));
    if (made && candidate == chosen) return made;
    best_effort(std::move(made));
    if (!shared) KNINJA_TRY(check_trust(path));
    if (can_write(path)) {
      location.writable = path;
      // What is added is as open as the folder that its owner set up.
      location.folder_mode = stamp_of(path).value_or(Stamp{}).mode & (S_ISGID | 0777);
      break;
    }
    location.read_only.push_back(path);
  }
  if (location.writable.empty())
    return failure("no cache folder can be written: set KNINJA_CACHE_DIR");

  const std::string layers = variable(environment, "KNINJA_CACHE_LAYERS");
  for (const std::string_view layer : split(layers, ":")) {
    location.read_only.push_back(absolute_path(std::string(layer)));
    if (!shared) KNINJA_TRY(check_trust(location.read_only.back()));
  }
  return location;
}

}  // namespace kninja

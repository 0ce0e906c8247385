#include "driver/base/scratch.h"

#include <sys/stat.h>
#include <unistd.h>

namespace kninja {
namespace {

constexpr std::string_view kPrefix = "kninja-scratch-";
constexpr std::string_view kLockName = "/kninja.lock";

std::string usable_parent(const std::string& temp_dir) {
  const bool plain = temp_dir.starts_with('/') && is_shell_safe(temp_dir) &&
                     !contains_any(temp_dir, {",", "=", ":", ".."});
  return plain && ::access(temp_dir.c_str(), W_OK) == 0 ? tidy_path(temp_dir) : "/tmp";
}

}  // namespace

Scratch::Scratch(std::string path) : path_(std::move(path)), in_use_(cat(path_, kLockName)) {
  // Until the word is written, sweep() takes the folder for one that is being set up.
  in_use_.try_lock(0);
  in_use_.write_word(0, 1);
}

Expected<Scratch> Scratch::create(const std::string& temp_dir) {
  std::string path = join_path(usable_parent(temp_dir), cat(kPrefix, random_name()));
  if (::mkdir(path.c_str(), 0700) != 0) return system_failure("create the folder", path);
  return Scratch(std::move(path));
}

Scratch::Scratch(Scratch&& other) noexcept
    : path_(std::exchange(other.path_, "")), in_use_(std::move(other.in_use_)) {}

Scratch::~Scratch() {
  if (!path_.empty()) remove_tree(path_);
}

void Scratch::sweep(const std::string& temp_dir) {
  constexpr int64_t kDay = std::chrono::nanoseconds(std::chrono::days(1)).count();
  const std::string parent = usable_parent(temp_dir);
  for (const std::string& name : list_directory(parent)) {
    if (!name.starts_with(kPrefix)) continue;
    const std::string path = join_path(parent, name);
    const std::optional<Stamp> stamp = stamp_of(path, Links::Keep);
    if (!stamp || !stamp->is_directory() || stamp->owner != ::geteuid()) continue;
    bool abandoned = stamp->modified < now() - kDay;
    if (is_file(cat(path, kLockName))) {
      const LockFile lock(cat(path, kLockName));
      abandoned = (abandoned || lock.read_word(0) == 1) && !lock.is_held_by_another(0);
    }
    if (abandoned) remove_tree(path);
  }
}

}  // namespace kninja

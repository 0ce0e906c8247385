#include "driver/manifest/glob.h"

#include <fnmatch.h>
#include <llvm/Support/FileSystem.h>

#include <deque>
#include <set>
#include <thread>

#include "driver/base/files.h"

namespace kninja::manifest {
namespace {

namespace fs = llvm::sys::fs;

struct FolderItem {
  std::string name;
  bool is_file = false;  ///< This and `is_folder` describe a link's target.
  bool is_folder = false;
  bool is_link = false;
};

bool matches(const std::string& pattern, const std::string& name) {
  return fnmatch(pattern.c_str(), name.c_str(), FNM_PERIOD | FNM_NOESCAPE) == 0;
}

std::error_code read_folder(const std::string& dir, std::vector<FolderItem>& items) {
  items.clear();
  std::error_code code;
  for (fs::directory_iterator it(dir, code, /*follow_symlinks=*/false), end; !code && it != end;
       it.increment(code)) {
    fs::file_type type = it->type();
    const bool is_link = type == fs::file_type::symlink_file;
    if (is_link) type = fs::get_file_type(it->path());
    items.push_back({std::string(file_name(it->path())), type == fs::file_type::regular_file,
                     type == fs::file_type::directory_file, is_link});
  }
  std::ranges::sort(items, {}, &FolderItem::name);
  return code;
}

/// Matches one component at a time, from one set of folders to the next. No folder is in a set
/// twice, so the cost stays within the size of the tree times the length of the pattern.
class Walker {
 public:
  Walker(const std::string& root, const std::string& build_dir)
      : root_(root), build_dir_(stamp_of(build_dir)) {}

  const std::string& problem() const { return problem_; }

  Strings folders(const Strings& parents, const std::string& pattern) {
    seen_.clear();
    const bool recursive = pattern == "**";
    for (const std::string& parent : parents) {
      if (recursive) {
        queue_.push_front(parent);
      } else if (is_literal(parent, pattern)) {
        const std::string path = join_path(parent, pattern);
        if (!is_build_dir(path) || holds(path, root_)) queue_.push_front(path);
      } else {
        enqueue_children(parent, pattern);
      }
    }
    Strings found;
    while (!queue_.empty()) {
      const std::string folder = std::move(queue_.front());
      queue_.pop_front();
      fs::UniqueID id;
      if (!succeeded(folder, [&] { return fs::getUniqueID(on_disk(folder), id); }) ||
          !seen_.insert(id).second)
        continue;
      found.push_back(folder);
      if (recursive) enqueue_children(folder, "*");
    }
    return found;
  }

  Strings files(const Strings& parents, const std::string& pattern) {
    Strings found;
    for (const std::string& parent : parents) {
      if (is_literal(parent, pattern)) {
        const std::string path = join_path(parent, pattern);
        if (fs::is_regular_file(on_disk(path))) found.push_back(path);
        continue;
      }
      for (const FolderItem& item : list(parent)) {
        if (item.is_file && matches(pattern, item.name)) {
          found.push_back(join_path(parent, item.name));
        }
      }
    }
    return found;
  }

 private:
  std::string on_disk(const std::string& path) const { return join_path(root_, path); }

  /// A folder that is not there holds no kernels. One that cannot be read might.
  template <class Call>
  bool succeeded(const std::string& folder, const Call& call) {
    constexpr int kAttempts = 6;
    std::error_code code = call();
    for (int attempt = 1; attempt < kAttempts && (code.value() == ESTALE || code.value() == EBUSY);
         ++attempt) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1 << attempt));
      code = call();
    }
    if (code && code.value() != ENOENT && code.value() != ENOTDIR && code.value() != ELOOP) {
      problem_ = cat("cannot list the folder '", on_disk(folder), "': ", code.message());
    }
    return !code;
  }

  std::vector<FolderItem> list(const std::string& folder) {
    std::vector<FolderItem> items;
    succeeded(folder, [&] { return read_folder(on_disk(folder), items); });
    return items;
  }

  bool is_literal(const std::string& parent, const std::string& pattern) const {
    return !is_glob(pattern) || fs::exists(on_disk(join_path(parent, pattern)));
  }

  bool is_build_dir(const std::string& path) const {
    const std::optional<Stamp> stamp = build_dir_ ? stamp_of(on_disk(path)) : std::nullopt;
    return stamp && stamp->device == build_dir_->device && stamp->inode == build_dir_->inode;
  }

  /// Whether `inner` is `outer` or lies in it, once links are resolved.
  bool holds(const std::string& outer, const std::string& inner) const {
    return join_path(absolute_path(on_disk(inner)), "")
        .starts_with(join_path(absolute_path(on_disk(outer)), ""));
  }

  /// Links wait at the back, so that a folder is found under its real name if it can be.
  void enqueue_children(const std::string& parent, const std::string& pattern) {
    for (const FolderItem& item : list(parent)) {
      if (!item.is_folder || !matches(pattern, item.name)) continue;
      const std::string path = join_path(parent, item.name);
      if (is_build_dir(path) || fs::is_directory(on_disk(join_path(path, ".kninja"))) ||
          fs::exists(on_disk(join_path(path, "CMakeCache.txt"))))
        continue;
      if (!item.is_link) {
        queue_.push_front(path);
      } else if (!holds(path, parent)) {
        queue_.push_back(path);
      }
    }
  }

  const std::string& root_;
  std::optional<Stamp> build_dir_;
  std::deque<std::string> queue_;
  std::set<fs::UniqueID> seen_;
  std::string problem_;
};

}  // namespace

bool is_glob(std::string_view text) {
  return contains_any(text, {"*", "?"}) || text.find(']', text.find('[')) != std::string_view::npos;
}

Expected<Strings> expand_glob(const std::string& root, std::string_view pattern,
                              const std::string& build_dir) {
  std::vector<std::string_view> parts = split(pattern, "/");
  if (parts.empty()) return Strings();
  if (parts.back() == "**") parts.emplace_back("*");
  Walker walker(root, build_dir);
  Strings folders = {pattern.starts_with('/') ? "/" : ""};
  for (size_t i = 0; i + 1 < parts.size(); ++i) {
    folders = walker.folders(folders, std::string(parts[i]));
  }
  Strings files = walker.files(folders, std::string(parts.back()));
  if (!walker.problem().empty()) return failure(walker.problem());
  sort_unique(files);
  return files;
}

}  // namespace kninja::manifest

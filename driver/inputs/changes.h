// Tells, after the fact, what may have happened to a path since an action began.
#pragma once

#include <map>
#include <memory>

#include "driver/base/files.h"
#include "driver/base/seen_paths.h"

namespace kninja {

/// It goes by the times of files and folders, and by what it has noted beforehand. Paths are
/// absolute. Answers are remembered until forget().
class Changes {
 public:
  /// Waits for the file clock to pass `since`, which an earlier time spares it.
  explicit Changes(int64_t since);

  /// Notes what is at these paths, and the names in those that are folders. Call it once, before
  /// the action starts.
  void note(const Strings& paths);

  /// Whether the file was written, or it or a link or folder on the way to it was replaced.
  bool was_replaced(const std::string& path);

  /// What a file could have left behind, in the order of rising suspicion.
  enum class Trace : uint8_t {
    None,     ///< The nearest folder on the way to it is unchanged.
    Passing,  ///< That folder changed, but did not have the name at first.
    Unknown,  ///< That folder changed, and its names were not noted.
    Removed,  ///< The name was there at first, or something on the way was replaced.
  };
  /// Of a path with no file at it.
  Trace trace_of(const std::string& path, int links = 0);
  /// Whether a noted folder had the name that leads to this path, and that is now gone or a changed
  /// file. This needs no system call for most paths.
  bool has_lost(const std::string& path);

  SeenPaths& paths() { return paths_; }
  void forget();

 private:
  struct Noted {
    std::pair<uint64_t, uint64_t> identity;  ///< Device and inode, or zeros.
    Strings names;                           ///< Sorted.
  };
  using Notes = std::map<std::string, Noted, std::less<>>;

  bool is_recent(const Stamp& stamp) const;
  std::string first_lacking(const std::string& path);

  int64_t start_;
  std::shared_ptr<const Notes> notes_ = std::make_shared<const Notes>();
  std::unordered_map<std::string, bool> replaced_;
  SeenPaths paths_;
};

}  // namespace kninja

// Makes the digest of an unchanged file cost one stat.
#pragma once

#include <map>

#include "driver/store/memo.h"
#include "driver/store/store.h"

namespace kninja {

inline constexpr uint64_t kLargeFile = uint64_t{1} << 20;

/// A second write within one tick of the file system's clock leaves the stamp as it was. So a
/// digest is kept only if the file was already older than a tick when it was read. Whole seconds
/// suggest a file system that counts no finer.
bool is_settled(const Stamp& stamp, int64_t read_at);

/// Files whose digests are in a key, as they were when it was made. By absolute path.
using DeclaredFiles = std::map<std::string, Stamp>;
/// The first that is not as it was, or "".
std::string first_changed(const DeclaredFiles& files);

/// Of what a script can learn of a path without reading it: whether it is nothing, a folder or a
/// file, whether that is empty or can be run, and where it points if it is a link.
Digest status_digest(const std::string& path);

struct FileState {
  Stamp stamp;
  Digest digest;

  KNINJA_FIELDS(stamp, digest)
};

/// Large files, such as compilers, are remembered in the store for all builds on this host. Small
/// ones are remembered in the build directory, so that no build loads another's thousands. A
/// process that serves one compile and has no such folder uses the machine's memo.
class DigestCache {
 public:
  DigestCache(const Store& store, std::string local_file);
  DigestCache(const Store& store, Memo memo);

  /// Follows links. The stamp is from before the file was read.
  Expected<FileState> state_of(const std::string& path) { return state_of(path, false); }
  /// For a fingerprint: the digest of a large file is that of digest_tool().
  Expected<FileState> state_of_tool(const std::string& path) { return state_of(path, true); }

  void save();

 private:
  using Table = std::map<std::string, FileState>;

  Expected<FileState> state_of(const std::string& path, bool is_tool);

  const Store& store_;
  std::string local_file_;
  Digest host_;
  std::optional<Memo> memo_;
  Table loaded_;
  Table used_;  ///< The small files asked about, which are the ones to keep.
  Table large_;
  Table tools_;
  bool changed_ = false;
};

}  // namespace kninja

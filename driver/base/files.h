// Reading and writing files. A call that a network file system refuses for the moment (ESTALE,
// EBUSY) is tried a few times; a file appears whole or not at all.
#pragma once

#include <llvm/Support/MemoryBuffer.h>
#include <sys/types.h>

#include <functional>
#include <optional>

#include "driver/base/digest.h"
#include "toolchains/support/error.h"
#include "toolchains/support/text.h"

namespace kninja {

class FileDescriptor {
 public:
  explicit FileDescriptor(int fd = -1) : fd_(fd) {}
  FileDescriptor(FileDescriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  FileDescriptor& operator=(FileDescriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~FileDescriptor();

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_;
};

/// Never inherited by child processes. On failure errno says why.
FileDescriptor open_file(const std::string& path, int flags, mode_t mode = 0);

/// What stat says of a file. Any write changes it, since no program can set ctime.
struct Stamp {
  uint64_t device = 0;
  uint64_t inode = 0;
  uint64_t size = 0;
  int64_t modified = 0;  ///< Nanoseconds, as is `changed`.
  int64_t changed = 0;
  uint32_t mode = 0;
  uint32_t owner = 0;

  bool is_file() const;
  bool is_directory() const;
  bool is_link() const;
  bool operator==(const Stamp&) const = default;
  KNINJA_FIELDS(device, inode, size, modified, changed, mode, owner)
};

enum class Links : uint8_t { Follow, Keep };
std::optional<Stamp> stamp_of(const std::string& path, Links links = Links::Follow);
bool is_file(const std::string& path);
/// Or the same folder. False if nothing is there.
bool is_same_file(const std::string& one, const std::string& other);
/// Whether errno, after a failed look at a path, says that nothing is there rather than that the
/// file system could not tell.
bool errno_means_absent();

/// The wall clock, in nanoseconds.
int64_t now();

/// Hands the file's bytes to `consume`, a piece at a time.
Error read_pieces(const std::string& path, const std::function<Error(std::string_view)>& consume);
/// Likewise for `size` bytes at `offset`, all of which must be there. `path` is for errors.
Error read_range(const FileDescriptor& file, const std::string& path, uint64_t offset,
                 uint64_t size, const std::function<Error(std::string_view)>& consume);
/// For a look at a few parts of a file of any size. It must not be cut short while it is mapped.
Expected<std::unique_ptr<llvm::MemoryBuffer>> map_file(const FileDescriptor& file,
                                                       const std::string& path);
Expected<std::string> read_file(const std::string& path);
std::optional<std::string> read_if_present(const std::string& path);
/// Up to `size` bytes. Empty if it cannot be read.
std::string read_start(const std::string& path, size_t size);
Expected<Digest> digest_file(const std::string& path);

/// Takes its name, replacing what was there, only on commit().
class AtomicFile {
 public:
  /// Starts the names of files that are not yet committed.
  static constexpr std::string_view kTemporaryPrefix = ".kninja-tmp-";

  static Expected<AtomicFile> create(const std::string& path);
  AtomicFile(AtomicFile&& other) noexcept;
  ~AtomicFile();

  Error write(std::string_view bytes);
  Error write_at(uint64_t position, std::string_view bytes);
  /// Copies `size` bytes from `offset` in another file to `position` in this one, within the kernel
  /// where the file systems allow it.
  Error copy_in(const std::string& from, uint64_t offset, uint64_t size, uint64_t position);
  Error resize(uint64_t size);
  /// `mode` is exact. Without it the file is as the umask leaves it.
  Error commit(std::optional<mode_t> mode = std::nullopt);

 private:
  AtomicFile() = default;

  std::string path_;
  std::string temporary_;  ///< Empty while the file has no name.
  FileDescriptor fd_;
};

Error write_file(const std::string& path, std::string_view bytes,
                 std::optional<mode_t> mode = std::nullopt);
/// Returns whether it wrote. A rewritten file's mtime is later than it was.
Expected<bool> write_if_changed(const std::string& path, std::string_view bytes);
/// Returns false, leaving `to` alone, if the bytes of `from` do not have this digest.
Expected<bool> copy_verified(const std::string& from, const std::string& to, const Digest& digest,
                             std::optional<mode_t> mode = std::nullopt);
/// Points `link` at `target` in one step. Returns whether it pointed elsewhere.
Expected<bool> set_link(const std::string& link, const std::string& target);
std::string link_target(const std::string& link);
void touch(const std::string& path);

/// Folders that it creates get exactly `mode`, or without one what the umask leaves.
Error make_directories(const std::string& path, std::optional<mode_t> mode = std::nullopt);
/// Sorted names. Empty if it cannot be read.
Strings list_directory(const std::string& path);
/// The bytes of each file there whose name ends so. Empty for one that cannot be read.
Strings read_files_ending(const std::string& folder, std::string_view suffix);
/// Does not follow links.
void remove_tree(const std::string& path);
/// Absolute, from the working directory, with links resolved as far as the path exists.
std::string absolute_path(const std::string& path);
std::string random_name();

/// For effects whose failure costs only time.
inline void best_effort(Error error) { llvm::consumeError(std::move(error)); }

template <class T>
std::optional<T> value_of(Expected<T> result) {
  if (result) return std::move(*result);
  best_effort(result.takeError());
  return std::nullopt;
}

}  // namespace kninja

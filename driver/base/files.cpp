#include "driver/base/files.h"

#include <fcntl.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <thread>

#include "driver/base/interrupt.h"

namespace kninja {
namespace {

constexpr int64_t kSecond = 1'000'000'000;

template <class Call>
auto with_retries(const Call& call) {
  constexpr int kAttempts = 6;
  for (int attempt = 1;;) {
    const auto result = call();
    if (result >= 0) return result;
    if (errno == EINTR) continue;
    if ((errno != ESTALE && errno != EBUSY) || attempt == kAttempts) return result;
    std::this_thread::sleep_for(std::chrono::milliseconds(1 << attempt++));
  }
}

int64_t nanoseconds(const timespec& time) {
  // Unsigned, so that a time centuries away wraps around rather than overflows.
  return static_cast<int64_t>(static_cast<uint64_t>(time.tv_sec) * kSecond + time.tv_nsec);
}

std::string temporary_beside(const std::string& path) {
  return join_path(parent_path(path), cat(AtomicFile::kTemporaryPrefix, random_name()));
}

Error rename_into_place(const std::string& from, const std::string& to) {
  if (with_retries([&] { return ::rename(from.c_str(), to.c_str()); }) == 0)
    return Error::success();
  Error error = system_failure("write", to);
  ::unlink(from.c_str());
  return error;
}

}  // namespace

FileDescriptor::~FileDescriptor() {
  const int saved = errno;
  if (fd_ >= 0) ::close(fd_);
  errno = saved;
}

FileDescriptor open_file(const std::string& path, int flags, mode_t mode) {
  return FileDescriptor(
      with_retries([&] { return ::open(path.c_str(), flags | O_CLOEXEC, mode); }));
}

bool Stamp::is_file() const { return S_ISREG(mode); }
bool Stamp::is_directory() const { return S_ISDIR(mode); }
bool Stamp::is_link() const { return S_ISLNK(mode); }

std::optional<Stamp> stamp_of(const std::string& path, Links links) {
  struct stat status {};
  const int flags = links == Links::Keep ? AT_SYMLINK_NOFOLLOW : 0;
  if (with_retries([&] { return ::fstatat(AT_FDCWD, path.c_str(), &status, flags); }) != 0)
    return std::nullopt;
  return Stamp{status.st_dev,
               status.st_ino,
               static_cast<uint64_t>(status.st_size),
               nanoseconds(status.st_mtim),
               nanoseconds(status.st_ctim),
               status.st_mode,
               status.st_uid};
}

bool is_file(const std::string& path) {
  const auto stamp = stamp_of(path);
  return stamp && stamp->is_file();
}

bool errno_means_absent() {
  return errno == ENOENT || errno == ENOTDIR || errno == ENAMETOOLONG || errno == ELOOP ||
         errno == EACCES;
}

bool is_same_file(const std::string& one, const std::string& other) {
  const std::optional<Stamp> stamp = stamp_of(one);
  return stamp && stamp == stamp_of(other);
}

int64_t now() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

Error read_pieces(const std::string& path, const std::function<Error(std::string_view)>& consume) {
  const FileDescriptor file = open_file(path, O_RDONLY | O_NONBLOCK);
  if (!file) return system_failure("read", path);
  std::array<char, size_t{128} * 1024> buffer;
  while (true) {
    const ssize_t size =
        with_retries([&] { return ::read(file.get(), buffer.data(), buffer.size()); });
    if (size < 0) return system_failure("read", path);
    if (size == 0) return Error::success();
    KNINJA_TRY(consume({buffer.data(), static_cast<size_t>(size)}));
  }
}

Error read_range(const FileDescriptor& file, const std::string& path, uint64_t offset,
                 uint64_t size, const std::function<Error(std::string_view)>& consume) {
  std::array<char, size_t{128} * 1024> buffer;
  for (const uint64_t end = offset + size; offset < end;) {
    const ssize_t got = with_retries([&] {
      return ::pread(file.get(), buffer.data(), std::min<uint64_t>(buffer.size(), end - offset),
                     static_cast<off_t>(offset));
    });
    if (got < 0) return system_failure("read", path);
    if (got == 0) return failure(cat("'", path, "' became shorter while it was read"));
    KNINJA_TRY(consume({buffer.data(), static_cast<size_t>(got)}));
    offset += got;
  }
  return Error::success();
}

Expected<std::unique_ptr<llvm::MemoryBuffer>> map_file(const FileDescriptor& file,
                                                       const std::string& path) {
  struct stat status {};
  if (::fstat(file.get(), &status) != 0) return system_failure("read", path);
  auto mapped = llvm::MemoryBuffer::getOpenFileSlice(file.get(), path, status.st_size, 0);
  if (!mapped) return failure(cat("cannot read '", path, "': ", mapped.getError().message()));
  return std::move(*mapped);
}

Expected<std::string> read_file(const std::string& path) {
  std::string bytes;
  KNINJA_TRY(read_pieces(path, [&](std::string_view piece) {
    constexpr size_t kLikelyMore = size_t{64} << 10;
    if (bytes.empty() && piece.size() > kLikelyMore)
      bytes.reserve(stamp_of(path).value_or(Stamp()).size);
    bytes += piece;
    return Error::success();
  }));
  return bytes;
}

std::optional<std::string> read_if_present(const std::string& path) {
  return value_of(read_file(path));
}

std::string read_start(const std::string& path, size_t size) {
  std::string bytes(size, '\0');
  const FileDescriptor file = open_file(path, O_RDONLY | O_NONBLOCK);
  bytes.resize(
      std::max<ssize_t>(with_retries([&] { return ::read(file.get(), bytes.data(), size); }), 0));
  return bytes;
}

Expected<Digest> digest_file(const std::string& path) {
  Hasher hasher;
  KNINJA_TRY(read_pieces(path, [&](std::string_view piece) {
    hasher.add(piece);
    return Error::success();
  }));
  return hasher.finish();
}

Expected<AtomicFile> AtomicFile::create(const std::string& path) {
  AtomicFile file;
  file.path_ = path;
  // A file without a name leaves nothing behind if the process is killed.
  file.fd_ = open_file(std::string(parent_path(path)), O_TMPFILE | O_WRONLY, 0666);
  if (!file.fd_) {
    std::string temporary = temporary_beside(path);
    file.fd_ = open_file(temporary, O_CREAT | O_EXCL | O_WRONLY, 0666);
    if (!file.fd_) return system_failure("write", path);
    file.temporary_ = std::move(temporary);
  }
  return file;
}

AtomicFile::AtomicFile(AtomicFile&& other) noexcept
    : path_(std::move(other.path_)),
      temporary_(std::exchange(other.temporary_, "")),
      fd_(std::move(other.fd_)) {}

AtomicFile::~AtomicFile() {
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
}

Error AtomicFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t size =
        with_retries([&] { return ::write(fd_.get(), bytes.data(), bytes.size()); });
    if (size < 0) return system_failure("write", path_);
    bytes.remove_prefix(size);
  }
  return Error::success();
}

Error AtomicFile::write_at(uint64_t position, std::string_view bytes) {
  return ::lseek(fd_.get(), static_cast<off_t>(position), SEEK_SET) < 0
             ? system_failure("write", path_)
             : write(bytes);
}

Error AtomicFile::copy_in(const std::string& from, uint64_t offset, uint64_t size,
                          uint64_t position) {
  constexpr uint64_t kStep = uint64_t{64} << 20;
  const FileDescriptor source = open_file(from, O_RDONLY);
  if (!source) return system_failure("read", from);
  if (::lseek(fd_.get(), static_cast<off_t>(position), SEEK_SET) < 0)
    return system_failure("write", path_);
  auto at = static_cast<off64_t>(offset);
  for (ssize_t copied = 0; size > 0; size -= copied) {
    KNINJA_TRY(check_interrupt());
    copied = ::copy_file_range(source.get(), &at, fd_.get(), nullptr, std::min(size, kStep), 0);
    if (copied <= 0) break;
  }
  return read_range(source, from, at, size, [&](std::string_view piece) -> Error {
    KNINJA_TRY(check_interrupt());
    return write(piece);
  });
}

Error AtomicFile::resize(uint64_t size) {
  return ::ftruncate(fd_.get(), static_cast<off_t>(size)) == 0 ? Error::success()
                                                               : system_failure("write", path_);
}

Error AtomicFile::commit(std::optional<mode_t> mode) {
  if (mode) ::fchmod(fd_.get(), *mode);
  if (temporary_.empty()) {
    const std::string self = "/proc/self/fd/" + std::to_string(fd_.get());
    const std::string temporary = temporary_beside(path_);
    if (with_retries([&] {
          return ::linkat(AT_FDCWD, self.c_str(), AT_FDCWD, temporary.c_str(), AT_SYMLINK_FOLLOW);
        }) != 0) {
      return system_failure("write", path_);
    }
    temporary_ = temporary;
  }
  // NFS reports a full disk only when the file is closed.
  if (::close(::dup(fd_.get())) != 0 && errno != EBADF) return system_failure("write", path_);
  fd_ = FileDescriptor();
  return rename_into_place(std::exchange(temporary_, ""), path_);
}

Error write_file(const std::string& path, std::string_view bytes, std::optional<mode_t> mode) {
  KNINJA_ASSIGN(AtomicFile file, AtomicFile::create(path));
  KNINJA_TRY(file.write(bytes));
  return file.commit(mode);
}

Expected<bool> write_if_changed(const std::string& path, std::string_view bytes) {
  const auto before = stamp_of(path);
  if (before && before->size == bytes.size() && read_if_present(path) == bytes) return false;
  KNINJA_TRY(write_file(path, bytes));
  // Ninja learns that its graph changed from the mtime alone.
  if (const auto after = stamp_of(path); before && after && after->modified == before->modified) {
    const timespec later{before->modified / kSecond + 1, 0};
    const std::array<timespec, 2> times = {later, later};
    ::utimensat(AT_FDCWD, path.c_str(), times.data(), 0);
  }
  return true;
}

Expected<bool> copy_verified(const std::string& from, const std::string& to, const Digest& digest,
                             std::optional<mode_t> mode) {
  KNINJA_ASSIGN(AtomicFile file, AtomicFile::create(to));
  Hasher hasher;
  bool writing = false;
  Error error = read_pieces(from, [&](std::string_view piece) {
    hasher.add(piece);
    Error written = file.write(piece);
    writing = static_cast<bool>(written);
    return written;
  });
  if (writing) return error;
  best_effort(std::move(error));  // What cannot be read does not have the digest.
  if (hasher.finish() != digest) return false;
  KNINJA_TRY(file.commit(mode));
  return true;
}

std::string link_target(const std::string& link) {
  std::error_code ignored;
  return std::filesystem::read_symlink(link, ignored);
}

Expected<bool> set_link(const std::string& link, const std::string& target) {
  if (link_target(link) == target) return false;
  const std::string temporary = temporary_beside(link);
  if (with_retries([&] { return ::symlink(target.c_str(), temporary.c_str()); }) != 0)
    return system_failure("write", link);
  KNINJA_TRY(rename_into_place(temporary, link));
  return true;
}

void touch(const std::string& path) { ::utimensat(AT_FDCWD, path.c_str(), nullptr, 0); }

Error make_directories(const std::string& path, std::optional<mode_t> mode) {
  const auto make = [&] {
    return with_retries([&] { return ::mkdir(path.c_str(), mode.value_or(0777)); });
  };
  int result = make();
  if (result != 0 && errno == ENOENT && parent_path(path) != path) {
    KNINJA_TRY(make_directories(std::string(parent_path(path)), mode));
    result = make();
  }
  if (result == 0) {
    if (mode) ::chmod(path.c_str(), *mode);
    return Error::success();
  }
  const int cause = errno;
  if (const auto stamp = stamp_of(path); stamp && stamp->is_directory()) return Error::success();
  errno = cause;
  return system_failure("create the folder", path);
}

Strings list_directory(const std::string& path) {
  Strings names;
  std::error_code error;
  for (std::filesystem::directory_iterator item(path, error);
       !error && item != std::filesystem::directory_iterator(); item.increment(error)) {
    names.push_back(item->path().filename());
  }
  std::ranges::sort(names);
  return names;
}

Strings read_files_ending(const std::string& folder, std::string_view suffix) {
  Strings texts;
  for (const std::string& name : list_directory(folder)) {
    if (name.ends_with(suffix))
      texts.push_back(read_if_present(join_path(folder, name)).value_or(""));
  }
  return texts;
}

void remove_tree(const std::string& path) {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
}

std::string absolute_path(const std::string& path) {
  std::error_code error;
  const std::filesystem::path absolute = std::filesystem::absolute(path, error);
  const std::filesystem::path real = std::filesystem::weakly_canonical(absolute, error);
  return tidy_path((error ? absolute : real).native());
}

std::string random_name() {
  Digest random;
  std::ignore = ::getrandom(random.bytes.data(), random.bytes.size(), 0);
  return random.short_hex();
}

}  // namespace kninja

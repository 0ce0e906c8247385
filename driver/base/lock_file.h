// Any number of locks in one file, each a byte of it.
//
// They belong to the open file, so they exclude other threads too, end with the process however it
// dies, work on NFS, and leave nothing to clean up.
#pragma once

#include <chrono>

#include "driver/base/files.h"

namespace kninja {

class LockFile {
 public:
  /// If the file cannot be opened or its file system has no locks, every lock is granted: locks
  /// only save work.
  explicit LockFile(const std::string& path, mode_t mode = 0600);

  bool try_lock(uint64_t position) const;
  /// Returns false after `timeout`, since a holder may be stopped rather than dead.
  /// If the wait is long it says so, with `why`, unless that is empty.
  Expected<bool> lock(uint64_t position, std::chrono::milliseconds timeout,
                      std::string_view why = "") const;
  void unlock(uint64_t position) const;
  /// Makes a lock the process's own, so that it lasts through an exec and no child inherits it.
  /// Closing any descriptor of the file then ends it, so call this just before the exec. Another
  /// process may take the lock in between, which is no worse than a file system without locks.
  void keep_through_exec(uint64_t position) const;
  bool is_held_by_another(uint64_t position) const;
  /// The processes that hold a lock from `first` to `last`, of those that this one can see. It
  /// looks through all that they have open, so it is for messages alone.
  std::vector<pid_t> holders(uint64_t first, uint64_t last) const;

  /// The file's bytes are free for what the locks guard. 0 past its end.
  uint64_t read_word(size_t index) const;
  void write_word(size_t index, uint64_t value) const;

  int fd() const { return file_.get(); }

 private:
  FileDescriptor file_;
};

}  // namespace kninja

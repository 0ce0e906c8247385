// A private temporary folder whose path is safe in a shell and in an #include.
#pragma once

#include "driver/base/lock_file.h"

namespace kninja {

class Scratch {
 public:
  /// In `temp_dir` (the value of TMPDIR) if that is usable and plainly named, else in /tmp.
  static Expected<Scratch> create(const std::string& temp_dir);
  Scratch(Scratch&& other) noexcept;
  ~Scratch();

  const std::string& path() const { return path_; }

  /// Removes the folders of this user's processes that were killed.
  static void sweep(const std::string& temp_dir);

 private:
  explicit Scratch(std::string path);

  std::string path_;
  LockFile in_use_;
};

}  // namespace kninja

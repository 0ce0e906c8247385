// Uncompressed tar archives, written and read as streams.
#pragma once

#include "driver/base/files.h"

struct archive;

namespace kninja {

struct TarHeader {
  std::string name;
  uint64_t size = 0;
  bool executable = false;
  bool is_plain_file = true;  ///< Not a link of either kind, a folder, a device or a sparse file.
};

/// Owners and times are all zero, so equal files give equal bytes.
class TarWriter {
 public:
  /// The file appears only on commit().
  static Expected<std::unique_ptr<TarWriter>> create(const std::string& path);
  ~TarWriter();

  /// Starts a plain file, whose bytes must follow.
  Error begin(const TarHeader& file);
  Error write(std::string_view bytes);
  /// A whole file at once.
  Error add(std::string_view name, std::string_view bytes);
  Error commit();

 private:
  explicit TarWriter(AtomicFile file);
  Error last_error() const;

  AtomicFile file_;
  std::string write_error_;
  archive* archive_;
};

class TarReader {
 public:
  static Expected<TarReader> open(const std::string& path);

  /// Nothing at the end.
  Expected<std::optional<TarHeader>> next();
  /// The current file's bytes.
  Expected<std::string> read_whole();
  /// Their digest. They are written to `copy`, if there is one.
  Expected<Digest> read_into(std::optional<AtomicFile>& copy);

 private:
  Error read(const std::function<Error(std::string_view)>& consume);
  Error last_error() const;

  FileDescriptor file_;
  std::unique_ptr<archive, int (*)(archive*)> archive_{nullptr, nullptr};
};

}  // namespace kninja

// Reads a package, holding every file to its index.
#pragma once

#include "driver/package/staging.h"
#include "driver/package/tar.h"
#include "rules/package/index.h"

namespace kninja {

class PackageReader {
 public:
  /// Reads only the index.
  static Expected<PackageReader> open(const std::string& path);

  const PackageIndex& index() const { return index_; }

  /// Reads the rest, once: exactly the index's files, as plain files, with its sizes and digests.
  /// Writes them to `staging` unless that is null.
  Error verify(const Staging* staging);

 private:
  Error read_listed(const std::string& name, const PackageIndex::File& expected,
                    const Staging* staging);

  TarReader tar_;
  std::string index_text_;
  PackageIndex index_;
};

}  // namespace kninja

// Where the store is, and whether it can be trusted.
#pragma once

#include <sys/types.h>

#include "toolchains/support/toolchain.h"

namespace kninja {

struct StoreLocation {
  std::string writable;  ///< The cache folder that takes new files.
  Strings read_only;     ///< Cache folders beneath it, in order.
  uint32_t folder_mode = 0700;
  uint64_t max_size = 0;  ///< Bytes. 0 for no limit, as for `max_files`.
  uint64_t max_files = 0;

  bool frozen = false;  ///< For looking at a cache that must not be changed.

  std::string use_log;  ///< A file that lists what is used, for a bundle. May be empty.

  mode_t file_mode() const { return folder_mode & 0666; }

  KNINJA_FIELDS(writable, read_only, folder_mode, max_size, max_files, frozen, use_log)
};

/// Reads the KNINJA_CACHE_* variables and creates the cache folder. One that cannot be written
/// becomes a read-only layer under the user's default cache or, failing that, under `last_resort`.
/// One that others can write is refused unless it is declared shared.
Expected<StoreLocation> locate_store(const Environment& environment,
                                     const std::string& last_resort);

}  // namespace kninja

// Counting, collecting, checking and clearing the writable layer. Only files whose place and name
// are the store's own are ever touched, and links are never followed.
#pragma once

#include "driver/store/usage.h"

namespace kninja {

struct StoreStats {
  Usage usage;
  uint64_t recipes = 0;
  uint64_t blobs = 0;
};
StoreStats store_stats(const Store& store);

/// If the store is over a cap, evicts the least recently used files until it is a tenth under,
/// so that the walk is paid for by many writes. Returns what it removed.
Usage collect(const Store& store);
/// collect(), if the running count calls for it and no other process is at it.
void collect_if_full(const Store& store);

Usage clear(const Store& store);

/// Of the writable layer.
std::vector<Digest> stored_names(const Store& store, Category category);

struct Verification {
  uint64_t checked = 0;
  Strings damaged;  ///< Now removed.
};
Verification verify(const Store& store);

}  // namespace kninja

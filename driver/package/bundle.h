// Part or all of a store as one file.
//
// It is a tar archive: "kninja-bundle" with the format's version, then "<category>/<name>" for each
// file, blobs first, then "end" with the SHA-256 of all names and contents before it.
#pragma once

#include <set>

#include "driver/store/store.h"

namespace kninja {

/// Names, by the folder of the store that they are in.
using BundleList = std::map<std::string, std::set<Digest>, std::less<>>;

/// Of all layers.
BundleList all_of_store(const Store& store);
Error add_use_log(const std::string& path, BundleList& list);

struct BundleCounts {
  size_t blobs = 0;
  uint64_t bytes = 0;  ///< Of the blobs.
  size_t recipes = 0;
  size_t keys = 0;  ///< Of guarded entries.
  size_t problems = 0;
  size_t lost = 0;  ///< Listed, but evicted or damaged.
};

/// Leaves out what describes this host, and records whose blobs are not listed.
Expected<BundleCounts> write_bundle(const Store& store, BundleList list, const std::string& path);
/// Changes the store only once all of the bundle is known to be whole.
Expected<BundleCounts> import_bundle(const Store& store, const std::string& path);
/// By its start alone.
bool is_bundle(const std::string& path);

}  // namespace kninja

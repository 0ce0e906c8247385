// A running count of what the writable layer holds, so that its caps cost nothing to check.
// It may be too high; a collection sets it right.
#pragma once

#include "driver/store/store.h"

namespace kninja {

struct Usage {
  uint64_t bytes = 0;
  uint64_t files = 0;
};

/// A file's size in whole blocks, which is what fills a disk.
uint64_t disk_size(uint64_t size);

void add_usage(const Store& store, const Usage& more);
/// Nothing if the count is lost or damaged.
std::optional<Usage> read_usage(const Store& store);
/// Sets the count to `found`, plus whatever was added since it was `before`.
void correct_usage(const Store& store, const std::optional<Usage>& before, const Usage& found);

}  // namespace kninja

// A kernel's `when`, `tune` and `dispatch`.
#pragma once

#include "driver/manifest/kernel_item.h"

namespace kninja::manifest {

bool has_variant_set(const Node& item);

/// The item's variants are the library's kernels from `first` on.
Expected<VariantSet> read_variant_set(const Reader& reader, const Node& item,
                                      const KernelItem& kernel_item, const LibrarySpec& library,
                                      size_t first, OptionPool& pool, Budget& budget);

}  // namespace kninja::manifest

// A kernel's `tune`: its harness, its shapes, and how to search.
#pragma once

#include "driver/manifest/kernel_item.h"

namespace kninja::manifest {

/// `count` is how many variants the kernel has.
Expected<TuneSpec> read_tune(const Reader& reader, const Node& node, const VariantAxes& axes,
                             size_t count, OptionPool& pool, Budget& budget);

}  // namespace kninja::manifest

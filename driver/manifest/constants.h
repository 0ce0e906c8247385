// A library's `constants` and `device_binaries`.
#pragma once

#include "driver/manifest/reader.h"
#include "rules/spec/spec.h"

namespace kninja::manifest {

Expected<ConstantSpec> read_constant(const Reader& reader, const Node& item);

/// One for each arch of each item.
Expected<std::vector<DeviceBinarySpec>> read_device_binaries(const Reader& reader,
                                                             const Node* list);

}  // namespace kninja::manifest

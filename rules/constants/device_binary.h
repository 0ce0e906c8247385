// Checks a cubin, fatbin or hsaco file before it is embedded. A driver that loads one is given no
// length, so it would read past the end of a truncated file.
#pragma once

#include "rules/spec/spec.h"

namespace kninja {

/// Fails unless the bytes are whole, are for the spec's vendor, and could hold its kernel.
Error check_device_binary(const DeviceBinarySpec& spec, std::string_view bytes);

}  // namespace kninja

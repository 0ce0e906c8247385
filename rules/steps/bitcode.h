// Cuts a HIP compile's device step in two at the unoptimised bitcode, and compares such code.
#pragma once

#include "rules/steps/step.h"

namespace kninja {

struct DeviceHalves {
  Step front;  ///< Reads the sources, and writes bitcode with the device libraries linked in.
  Step back;   ///< Reads only that bitcode, and writes the device step's object.
};

/// Nothing if the back half could give other code or diagnostics than the whole step.
std::optional<DeviceHalves> halves_of(const Step& device);

/// Whether the back half's object has a symbol that the whole step could have named otherwise.
bool has_numbered_symbol(std::string_view object, std::string_view bitcode);

/// Writes the bitcode that is in the file `path` as text.
Step disassembly_of(const DeviceHalves& halves, const std::string& path);

/// That text without the places of its inline assembly, which serve only diagnostics and change
/// with any edit above them. Nothing if the assembly reads a file.
std::optional<std::string> comparable_ir(std::string_view text);

}  // namespace kninja

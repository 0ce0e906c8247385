// CPU instruction sets by name.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kninja {

/// Every name that `isa:` takes.
std::vector<std::string_view> isa_names();

/// The gcc and clang flags for an ISA, or nothing if the name is unknown.
std::optional<std::vector<std::string>> isa_flags(std::string_view name);

bool this_cpu_runs(std::string_view name);

}  // namespace kninja

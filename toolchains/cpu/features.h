// CPU features by name, and where a CPU or the kernel reports each.
#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace kninja {

struct FeatureBit {
  uint32_t leaf = 0;  ///< cpuid's on x86-64. Elsewhere getauxval()'s AT_HWCAP or AT_HWCAP2.
  uint32_t subleaf = 0;
  uint32_t word = 0;  ///< eax, ebx, ecx or edx, from 0.
  uint32_t bit = 0;
  uint32_t state = 0;  ///< The registers that the kernel must save for it, as bits of XCR0.
};

/// `machine` is as uname spells it. The names are those of the compilers' macros, in lower case.
std::map<std::string, FeatureBit, std::less<>> feature_bits(std::string_view machine);

/// What this program runs on: "x86_64", "aarch64".
std::string this_machine();

/// For each feature that kninja knows of this machine, whether programs can use it.
std::map<std::string, bool, std::less<>> this_cpu_features();

}  // namespace kninja

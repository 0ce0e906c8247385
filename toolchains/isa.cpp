#include "toolchains/isa.h"

#include <array>

#include "toolchains/text.h"

namespace kninja {
namespace {

struct Isa {
  std::string_view name;
  std::string_view flags;
};

constexpr std::array kIsas = {
    Isa{"baseline", ""},
    Isa{"native", "-march=native"},
    Isa{"avx2", "-mavx2 -mfma -mf16c"},
    Isa{"avx512", "-mavx512f -mavx512dq -mavx512vl -mavx512bw -mfma -mf16c"},
};

}  // namespace

std::vector<std::string_view> isa_names() {
  std::vector<std::string_view> names;
  names.reserve(kIsas.size());
  for (const Isa& isa : kIsas) names.push_back(isa.name);
  return names;
}

std::optional<std::vector<std::string>> isa_flags(std::string_view name) {
  for (const Isa& isa : kIsas) {
    if (isa.name == name) return split_words(isa.flags);
  }
  return std::nullopt;
}

bool this_cpu_runs(std::string_view name) {
#if defined(__x86_64__)
  if (name == "avx2") return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  if (name == "avx512") {
    return __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
           __builtin_cpu_supports("avx512bw");
  }
#endif
  return name == "baseline" || name == "native";
}

}  // namespace kninja

#include "toolchains/cpu/isa.h"

#include <sys/prctl.h>

#include <array>

#include "toolchains/cpu/features.h"

namespace kninja {
namespace {

constexpr std::array kIsas = {
    Isa{"baseline", "", "", "DEFAULT"},
    Isa{"avx2", "x86_64", "-mavx2 -mfma -mf16c", "AVX2", "avx2 fma f16c",
        "vpaddd %ymm0, %ymm0, %ymm0"},
    Isa{"avx512", "x86_64", "-mavx512f -mavx512dq -mavx512vl -mavx512bw -mfma -mf16c", "AVX512",
        "avx512f avx512dq avx512vl avx512bw fma f16c", "vpaddw %zmm0, %zmm0, %zmm0"},
    Isa{"amx", "x86_64",
        "-mavx512f -mavx512dq -mavx512vl -mavx512bw -mfma -mf16c -mamx-tile -mamx-bf16 -mamx-int8",
        "AVX512 AMX", "avx512f avx512dq avx512vl avx512bw fma f16c amx_tile amx_bf16 amx_int8",
        "tdpbf16ps %tmm2, %tmm1, %tmm0"},
    Isa{"neon", "aarch64", "", "NEON", "", "fadd v0.4s, v0.4s, v0.4s"},
    Isa{"sve", "aarch64", "-march=armv8-a+sve", "SVE", "sve", "ptrue p0.b"},
    Isa{"sve256", "aarch64", "-march=armv8-a+sve -msve-vector-bits=256", "SVE SVE256", "sve",
        "ptrue p0.b"},
    Isa{"vsx", "ppc64le", "-mvsx", "VSX", "vsx", "xvaddsp 0, 0, 0"},
    Isa{"zvector", "s390x", "-mvx -mzvector", "ZVECTOR", "vx", "vzero %v0"},
    Isa{"native", "", "-march=native"},
};

Strings lacking(const Isa& isa, const Toolchain& toolchain) {
  Strings features = split_words(isa.features);
  std::erase_if(features, [&](const std::string& feature) {
    return std::ranges::count(toolchain.cpu_features, feature) > 0;
  });
  return features;
}

/// What the ISA comes to with this toolchain. "native" fixes no vector length.
const Isa& resolved(const Isa& isa, const Toolchain& toolchain) {
  if (isa.name != "native") return isa;
  const Isa* best = kIsas.data();
  for (const Isa& other : kIsas) {
    if (other.machine == toolchain.machine && other.name != "sve256" &&
        lacking(other, toolchain).empty())
      best = &other;
  }
  return *best;
}

}  // namespace

std::span<const Isa> isas() { return kIsas; }

const Isa* find_isa(std::string_view name) {
  const auto* found = std::ranges::find(kIsas, name, &Isa::name);
  return found == kIsas.end() ? nullptr : found;
}

Strings isa_names() {
  Strings names;
  for (const Isa& isa : kIsas) names.emplace_back(isa.name);
  return names;
}

Strings isa_macros(const Isa& isa, const Toolchain& toolchain) {
  Strings flags;
  for (const std::string_view name : split(resolved(isa, toolchain).macros, " "))
    flags.push_back(cat("-DCPU_CAPABILITY_", name));
  return flags;
}

bool this_cpu_runs(const Isa& isa) {
  if (!isa.suits(this_machine())) return false;
  if (isa.name == "sve256") return (::prctl(PR_SVE_GET_VL) & PR_SVE_VL_LEN_MASK) == 32;
  auto features = this_cpu_features();
  return std::ranges::all_of(split_words(isa.features),
                             [&](const std::string& name) { return features[name]; });
}

Error confirm_isa(const ToolRequest& request, const Toolchain& toolchain, Prober& prober) {
  const Isa& isa = resolved(*find_isa(request.isa), toolchain);
  if (const Strings missing = lacking(isa, toolchain); !missing.empty())
    return failure(cat("with these flags it does not enable ", join(missing, ", ")));
  if (isa.instruction.empty()) {
    const auto* better = std::ranges::find_if(
        kIsas, [](const Isa& other) { return !other.machine.empty() && this_cpu_runs(other); });
    if (request.isa != "native" || better == kIsas.end()) return Error::success();
    return failure(cat("this CPU has ", better->name, ", but the compiler would give scalar code"));
  }
  Strings argv = toolchain.command;
  append(argv, request.flags);
  append(argv, {"-x", "c", "--compile", "-o", "/dev/null"});
  return prober.run_on(argv, cat("void probe(void) { __asm__(\"", isa.instruction, "\"); }\n"))
      .takeError();
}

}  // namespace kninja

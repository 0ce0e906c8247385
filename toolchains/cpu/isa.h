// CPU instruction sets by name.
#pragma once

#include <span>

#include "toolchains/support/toolchain.h"

namespace kninja {

struct Isa {
  std::string_view name;
  std::string_view machine;  ///< Empty if every machine has it.
  std::string_view flags;
  std::string_view macros;       ///< What follows CPU_CAPABILITY_ in each.
  std::string_view features;     ///< That the compiler must enable, and the CPU have.
  std::string_view instruction;  ///< One that the assembler must know.

  bool suits(std::string_view target) const { return machine.empty() || machine == target; }
};

/// Among those of one machine, each is better than the ones before it. The last is "native".
std::span<const Isa> isas();
/// Null if the name is unknown.
const Isa* find_isa(std::string_view name);
Strings isa_names();

/// The -D flags for an ISA. For "native", those of the best one that the toolchain enables.
Strings isa_macros(const Isa& isa, const Toolchain& toolchain);

bool this_cpu_runs(const Isa& isa);

/// Makes sure that the toolchain, probed with the flags of request.isa, really gives that ISA.
Error confirm_isa(const ToolRequest& request, const Toolchain& toolchain, Prober& prober);

}  // namespace kninja

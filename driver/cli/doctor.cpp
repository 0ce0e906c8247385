// doctor: the toolchains and targets that are here, and how to get the rest.
#include "driver/base/machine.h"
#include "driver/cli/commands.h"
#include "driver/ninja/supervisor.h"
#include "toolchains/isa.h"

namespace kninja {
namespace {

void row(std::string_view name, std::string_view text) {
  constexpr size_t kColumn = 9;
  const std::string indent(kColumn, ' ');
  write_to_stdout(
      cat(name, indent.substr(name.size()), replace_all(text, "\n", "\n" + indent), "\n"));
}

std::string describe(Expected<const Tool*> tool) {
  if (!tool) return "missing: " + llvm::toString(tool.takeError());
  const Toolchain& toolchain = (*tool)->toolchain;
  return cat(toolchain.version, " (", toolchain.command[0], ")",
             toolchain.archs.empty() ? "" : "\narchs: " + join(toolchain.archs, " "));
}

}  // namespace

Expected<int> doctor_command(const Invoker& invoker) {
  const std::string here = absolute_path(".");
  KNINJA_ASSIGN(const JobContext context,
                make_context({.build_dir = here + "/kninja-out"}, here, invoker.environment));
  const Store store(context.store);
  DigestCache digests(store, "");
  Toolbox toolbox(context, invoker.environment, store, digests);

  Expected<std::string> ninja = find_ninja(invoker.environment);
  const bool has_ninja = static_cast<bool>(ninja);
  row("ninja", has_ninja ? *ninja : "missing: " + llvm::toString(ninja.takeError()));
  for (const Language language : kLanguages)
    row(language_name(language), describe(toolbox.get(Role::Compiler, language, {})));

  const std::optional<const Tool*> linker = value_of(toolbox.get(Role::Linker, Language::Cpp, {}));
  const std::string name =
      linker ? (*linker)->toolchain.version : "missing: install g++ and binutils";
  row("linker", name == "ld" ? "ld; install mold or lld for faster links" : name);
  Strings isas;
  for (const std::string_view isa : isa_names()) {
    if (this_cpu_runs(isa)) isas.emplace_back(isa);
  }
  const uint64_t memory = machine_capacity().memory;
  row("cpu",
      cat("isa: ", join(isas, " "), "\n", counted(context.jobs, "job"), " at once, in ",
          size_text(context.memory_limit == 0 ? memory : std::min(memory, context.memory_limit))));
  row("cache", context.store.writable);
  return has_ninja && linker ? 0 : 1;
}

}  // namespace kninja

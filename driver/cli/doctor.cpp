// doctor: the toolchains and targets that are here, and how to get the rest.
#include "driver/base/gpus.h"
#include "driver/base/machine.h"
#include "driver/cli/commands.h"
#include "driver/pipeline/supervisor.h"
#include "toolchains/cpu/isa.h"
#include "toolchains/discovery/packages.h"
#include "toolchains/generators/generator.h"

namespace kninja {
namespace {

void row(std::string_view name, std::string_view text) {
  constexpr size_t kColumn = 15;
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
  ToolchainFinder toolchains(context, invoker.environment, store, digests);

  Expected<std::string> ninja = find_ninja(invoker.environment);
  const bool has_ninja = static_cast<bool>(ninja);
  row("ninja", has_ninja ? *ninja : "missing: " + llvm::toString(ninja.takeError()));
  for (const Language language : kLanguages) {
    row(language_name(language),
        describe(is_generator(language) && !is_python(language)
                     ? toolchains.get_package(generator_package(language).name)
                     : toolchains.get(Role::Compiler, language, {})));
  }
  row("cutlass", describe(toolchains.get_package(kCutlass)));
  row("ck", describe(toolchains.get_package(kComposableKernel)));

  const std::optional<const Tool*> linker =
      value_of(toolchains.get_linker(Language::Cpp, {}, {}, /*avoids_mold=*/true));
  const std::string name =
      linker ? (*linker)->toolchain.version : "missing: install g++ and binutils";
  row("linker", name == "ld" ? "ld; install mold or lld for faster links" : name);
  Strings usable;
  std::string refusals;
  for (const Isa& isa : isas()) {
    if (!this_cpu_runs(isa)) continue;
    Expected<const Tool*> tool = toolchains.get(Role::Compiler, Language::Cpp,
                                                split_words(isa.flags), std::string(isa.name));
    if (tool) usable.emplace_back(isa.name);
    if (const std::string why = llvm::toString(tool.takeError()); !why.empty() && linker)
      refusals += why + "\n";
  }
  const uint64_t memory = machine_capacity().memory;
  row("cpu",
      cat("isa: ", join(usable, " "), "\n", refusals, counted(context.jobs, "job"), " at once, in ",
          size_text(context.memory_limit == 0 ? memory : std::min(memory, context.memory_limit))));
  const Strings gpus = find_gpus(invoker.environment);
  row("gpu",
      gpus.empty() ? "none found; GPU code can still be built for named archs" : join(gpus, " "));
  row("cache", context.store.writable);
  KNINJA_ASSIGN(const std::unique_ptr<Remote> remote, Remote::open(invoker.environment));
  if (remote) row("remote", remote->check());
  if (!context.cluster.address.empty()) {
    Expected<Bridge> bridge = Bridge::connect(context.cluster, Bridge::Retry::Now);
    row("cluster", cat("ray://", context.cluster.address,
                       bridge ? " has " + counted(bridge->cores(), "core")
                              : " cannot be used: " + llvm::toString(bridge.takeError())));
  }
  return has_ninja && linker ? 0 : 1;
}

}  // namespace kninja

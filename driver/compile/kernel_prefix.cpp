#include "driver/compile/kernel_prefix.h"

#include <fcntl.h>
#include <unistd.h>

#include "driver/base/close_from.h"
#include "driver/base/interrupt.h"
#include "driver/schedule/slots.h"
#include "driver/store/maintenance.h"
#include "rules/compile/invocation.h"

namespace kninja {
namespace {

/// Linux may share the cores out among sessions first, so a new session needs the low priority as
/// well as its process. All users together may set that ten times a second.
void yield_cores() {
  std::ignore = ::nice(19);
  const FileDescriptor session = open_file("/proc/self/autogroup", O_WRONLY);
  for (int tries = 0; tries < 20 && ::write(session.get(), "19", 2) < 0 && errno == EAGAIN; ++tries)
    ::usleep(100'000);
}

}  // namespace

KernelPrefixes::KernelPrefixes(const JobContext& context, PrefixSetting setting)
    : store_(context.store),
      digests_(store_, Memo::of_digests()),
      prefixes_(std::move(setting), store_, digests_) {}

std::unique_ptr<KernelPrefixes> KernelPrefixes::create(const CompileJob& job,
                                                       const std::vector<Macro>& macros) {
  const CompileSetup& setup = job.setup;
  const JobContext& context = job.context;
  if (!context.precompiles || job.mode != CompileMode::Shared || !job.kernel_headers.empty() ||
      !context.launcher.empty())
    return nullptr;
  Command command(dialect_of(setup.toolchain), header_flags(setup, context.root, macros));
  // What follows the program's name is not read here, so it must not bear on headers.
  const Command fixed(command.dialect(), setup.toolchain.command);
  if (!can_use_prefixes(command, setup.language, setup.toolchain) ||
      !can_use_prefixes(fixed, setup.language, setup.toolchain) ||
      fixed.last(Meaning::IncludeDir) != nullptr || fixed.last(Meaning::ForcedInclude) != nullptr ||
      fixed.last(Meaning::Define) != nullptr)
    return nullptr;
  KeyParts tools = job.setup_parts;
  std::erase_if(tools, [](const KeyPart& part) { return part.name == kFlagsPart; });
  Environment environment = context.tool_environment;
  environment["PWD"] = context.root;
  return std::make_unique<KernelPrefixes>(
      context,
      PrefixSetting{setup.toolchain, setup.language, std::move(command), make_key(tools),
                    context.root, std::move(environment), context.temp_dir,
                    static_cast<double>(context.time_limit_ms) / 1000, context.shares_instances});
}

PrefixSource prefix_source(const Kernel& kernel) {
  return {kernel.name, kernel.is_inline ? "" : kernel.source, kernel.text, kernel.macros()};
}

void announce_batches(const CompileJob& job,
                      const std::vector<std::vector<const Kernel*>>& batches) {
  // Should a large batch split, its members soon show the demand by themselves.
  constexpr size_t kMostOfABatch = 8;
  const std::unique_ptr<KernelPrefixes> prefixes = KernelPrefixes::create(job, {});
  if (!prefixes) return;
  std::vector<PrefixSource> sources;
  for (const std::vector<const Kernel*>& batch : batches) {
    for (size_t i = 0; i < (batch.size() > kMostOfABatch ? 1 : batch.size()); ++i)
      sources.emplace_back(prefix_source(*batch[i])).follows = i > 0;
  }
  (*prefixes)->announce(sources, job.context.local_jobs);
}

void prepare_edits_in_background(const CompileJob& job, const Kernel& kernel) {
  if (::fork() != 0) return;
  // Ninja waits for an edge's pipes to close, and the next build for the build directory's lock.
  ::setsid();
  close_from(0);
  for (int stream = 0; stream < 3; ++stream) ::open("/dev/null", O_RDWR);
  catch_interrupts();
  // It takes no job slot, which a build would have to wait for, and yields the cores to any build.
  yield_cores();
  if (const auto prefixes = KernelPrefixes::create(job, kernel.macros())) {
    const LockFile announced = Slots::announce_background();
    (*prefixes)->prepare_for_edits(prefix_source(kernel));
    collect_if_full(Store(job.context.store));
  }
  ::_exit(0);
}

}  // namespace kninja

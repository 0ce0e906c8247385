#include "driver/exec/precompiled.h"

#include <fcntl.h>
#include <unistd.h>

#include "driver/base/interrupt.h"
#include "driver/exec/claims.h"
#include "driver/exec/compile_job.h"
#include "driver/exec/compiler.h"
#include "driver/exec/failure_summary.h"
#include "driver/exec/publish.h"
#include "driver/exec/slots.h"
#include "driver/store/upkeep.h"

namespace kninja {
namespace {

/// Below this, checking a precompiled header costs about what it saves.
constexpr uint64_t kHeavyHeaders = uint64_t{1} << 20;

/// gcc forgets a `#pragma pack` that is in force at a precompiled header's end. This then fails.
constexpr std::string_view kNothingPacked = R"(
struct __kninja_unpacked { char c __attribute__((__aligned__(64))); };
typedef char __kninja_nothing_packed[sizeof(struct __kninja_unpacked) == 64 ? 1 : -1];
)";

/// Returns why it was not stored, if that will be so the next time too.
Expected<std::string> precompile(const CompileJob& job, const Store& store,
                                 const Prelude& prelude) {
  KNINJA_ASSIGN(Compiler compiler, Compiler::create(job, prelude.key));
  Observer observer(job.context.root);
  const Kernel kernel{.source = "<includes>", .text = prelude.text.text};
  compiler.use_prelude(kernel, prelude);
  KNINJA_ASSIGN(const ProcessResult run, compiler.compile());
  if (!run.ok()) return ran_out_of_memory(run) ? "" : "it does not compile by itself";
  // A kernel that uses it would not be told.
  if (!trim(run.err + run.out).empty()) return "its headers have warnings";
  KNINJA_TRY(compiler.observe(observer, {}).takeError());
  if (!observer.refusal().empty() || !first_changed(job.declared).empty()) return "";
  const uint64_t size = stamp_of(compiler.output_path()).value_or(Stamp()).size;
  if (store.location().max_size != 0 && size > store.location().max_size / 4)
    return "it would crowd the cache";
  Record record;
  KNINJA_ASSIGN(record.output, digest_file(compiler.output_path()));
  KNINJA_TRY(publish(store, observer, compiler.output_path(), {{prelude.key, &record}}));
  collect_if_full(store);
  return "";
}

}  // namespace

std::optional<Prelude> prelude_of(const CompileJob& job, const Member& member) {
  const CompileSetup& setup = job.setup;
  const Kernel& kernel = *member.kernel;
  const std::string folder(parent_path(kernel.source));
  if (!job.context.precompiles || job.mode != CompileMode::Shared || is_gpu(setup.language) ||
      !job.kernel_headers.empty() || !setup_obstacle(setup).empty() ||
      !member.outline.obstacle.empty() || member.outline.prelude.empty() ||
      !is_shell_safe(folder) || contains_any(kernel.text, {"__BASE_FILE__", "__INCLUDE_LEVEL__"}) ||
      std::ranges::any_of(setup.flags, [](const std::string& flag) {
        return starts_with_any(flag, {"-include", "-imacros"});
      }))
    return std::nullopt;
  // The header outlives its scratch folder, so it cannot reach the source's through a link there.
  BatchText text = prelude_text(member, [&](const std::string& name) {
    const std::string beside = join_path(folder, name);
    return !kernel.is_inline && is_file(join_path(job.context.root, beside))
               ? join_path(Invocation::kWorkingDirectory, beside)
               : name;
  });
  text.text += kNothingPacked;
  const RecipeKey key = make_key(std::string_view("precompiled header"), job.setup_parts,
                                 text.macros, text.text, job.context.source_date_epoch);
  return Prelude{std::move(text), key};
}

std::optional<PrecompiledHeader> find_precompiled(const CompileJob& job, const Store& store,
                                                  const Prelude& prelude) {
  if (store.records(prelude.key).empty()) return std::nullopt;
  DigestCache digests(store, join_path(job.context.build_dir, kDigestFile));
  const std::optional<Record> record = make_lookup(job.context, store, digests).find(prelude.key);
  if (!record) return std::nullopt;
  const auto path = store.find_blob(record->output);
  const auto inputs = decode<Inputs>(store.read_blob(record->inputs).value_or(""));
  if (!path || !inputs) return std::nullopt;
  PrecompiledHeader header{*path};
  for (const Input& input : *inputs) {
    if (input.kind == Input::Kind::Content) header.files.push_back(input.name);
  }
  return header;
}

bool is_worth_precompiling(const Store& store, const Prelude& prelude, uint64_t size) {
  if (size < kHeavyHeaders) return false;
  // The jobs of one build have one Ninja for a parent.
  const RecipeKey build = make_key(::getppid());
  const std::vector<PastCompile> past = store.history(prelude.key);
  if (!past.empty() && !past[0].uncached_reason.empty()) return false;
  best_effort(store.add_history(prelude.key, {build}));
  return std::ranges::any_of(past,
                             [&](const PastCompile& earlier) { return earlier.key != build; });
}

void precompile_in_background(const CompileJob& job, const Prelude& prelude) {
  if (::fork() != 0) return;
  // Ninja waits for an edge's pipes to close, and the next build for the build directory's lock.
  ::setsid();
  ::closefrom(0);
  for (int stream = 0; stream < 3; ++stream) ::open("/dev/null", O_RDWR);
  catch_interrupts();
  // It takes no job slot, which a build would have to wait for, and yields the cores to any build.
  [[maybe_unused]] const int niceness = ::nice(19);
  {
    const Store store(job.context.store);
    const Claims claims(store);
    const LockFile announced = Slots::announce_background();
    if (value_of(claims.try_claim({prelude.key})) == std::vector{true} &&
        !find_precompiled(job, store, prelude)) {
      const std::string reason = value_of(precompile(job, store, prelude)).value_or("");
      if (!reason.empty()) best_effort(store.add_history(prelude.key, {.uncached_reason = reason}));
    }
  }
  ::_exit(0);
}

}  // namespace kninja

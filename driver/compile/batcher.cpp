#include "driver/compile/batcher.h"

#include "driver/compile/batch_check.h"
#include "driver/compile/launcher.h"
#include "driver/compile/prototype_finder.h"
#include "driver/compile/recorder.h"
#include "driver/job/failure_summary.h"
#include "driver/job/fetch.h"
#include "rules/batch/audit.h"
#include "rules/batch/diagnostics.h"
#include "rules/batch/mixing.h"
#include "rules/elf/comparison.h"
#include "rules/symbols/c_header.h"
#include "rules/symbols/exports.h"

namespace kninja {
namespace {

OwnedNames variant_macros(const Members& members) {
  OwnedNames names;
  for (const Member* member : members) {
    for (const Macro& macro : member->kernel->variant) names.emplace(bare_name(macro));
  }
  return names;
}

/// Whether the survey of some member's own headers has seen each of these.
bool were_surveyed(const Strings& headers, const Members& members) {
  return std::ranges::all_of(headers, [&](const std::string& header) {
    return std::ranges::any_of(members, [&](const Member* member) {
      return std::ranges::binary_search(member->reading->files, header);
    });
  });
}

std::vector<Members> by_prelude_group(const Members& members) {
  return split_by(members, [](const Member* member) {
    return prelude_group(*member->kernel, member->outline);
  });
}

Privacy privacy(const CompileSetup& setup, const Kernel& kernel, bool headers_see_variant) {
  return {headers_see_variant, !setup.toolchain.cpu_features.empty() && !kernel.shares_inline_code};
}

std::string reproducing_command(const CompileJob& job, const Kernel& kernel) {
  const std::string source =
      kernel.is_inline ? join_path(job.context.build_dir, inline_file(kernel)) : kernel.source;
  return cat(shell_prefix(job.context),
             shell_join(plain_command(
                 job.setup, macros_alone(job.setup, kernel), source,
                 job.kernel_headers.empty() ? "" : job.context.build_dir + "/include")));
}

}  // namespace

/// One object, and what each of its members needs recorded.
struct Batcher::Output {
  std::string object;
  std::vector<Strings> exports;
  std::vector<Strings> diagnostics;
  uint64_t peak_memory = 0;
  int64_t begin = 0;
  GpuUsages usages;
  std::vector<Observer*> observers;  ///< See Compiled.
  const Compiler* alone = nullptr;   ///< That made it, unless it is a batch.
};

Batcher::Batcher(const CompileJob& job, const Store& store, const Slots& slots, JobResult& result,
                 std::function<void(const RecipeKey&)> finished)
    : job_(job), store_(store), slots_(slots), finished_(std::move(finished)), result_(result) {
  for (const KernelAction& action : job.actions) {
    members_.push_back({&action.kernel,
                        is_generator(job.setup.language) ? Outline() : make_outline(action.kernel),
                        action.alone_reason});
  }
}

const KernelAction& Batcher::action_of(const Member* member) const {
  return job_.actions[member - members_.data()];
}

Error Batcher::compile(const std::vector<size_t>& indices) {
  started_ = now();
  Task task;
  for (const size_t index : indices) task.members.push_back(&members_[index]);
  queue_.push_back(task);
  work();
  for (std::thread& helper : std::exchange(helpers_, {})) helper.join();
  return error_ ? failure(*error_) : Error::success();
}

void Batcher::schedule(Task task) {
  if (task.members.empty()) return;
  const std::lock_guard lock(mutex_);
  queue_.push_back(std::move(task));
  if (helpers_.size() + 1 < std::min<size_t>(job_.context.jobs, queue_.size() + busy_))
    helpers_.emplace_back([this] { work(); });
  changed_.notify_one();
}

void Batcher::schedule_halves(const Members& members) {
  const auto middle = members.begin() + static_cast<ptrdiff_t>(members.size() / 2);
  for (const Members& half : {Members(members.begin(), middle), Members(middle, members.end())}) {
    if (half.size() == 1) half[0]->obstacle = Cause::BatchFailed;
    schedule({half});
  }
}

void Batcher::work() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return !queue_.empty() || busy_ == 0; });
    if (queue_.empty()) return;
    const Task task = std::move(queue_.front());
    queue_.pop_front();
    if (!error_) {
      ++busy_;
      lock.unlock();
      Error error = run(task);
      lock.lock();
      --busy_;
      if (error) error_ = llvm::toString(std::move(error));
    }
    changed_.notify_all();
  }
}

Expected<bool> Batcher::take_if_compiled_alone(const KernelAction& action) {
  if (job_.mode != CompileMode::Whole || action.own_key == action.key) return false;
  DigestCache digests(store_, "");
  Lookup lookup = make_lookup(job_.context, store_, digests);
  lookup.define(job_.kernel_headers);
  KNINJA_ASSIGN(std::optional<Record> record,
                fetch_kernel(store_, lookup, job_.context.build_dir,
                             {.key = action.own_key, .may_batch = false}));
  if (!record) return false;
  best_effort(store_.add_record(action.key, *record));
  finished_(action.key);
  const std::lock_guard lock(mutex_);
  result_.kernels.push_back({action.key, std::move(*record)});
  return true;
}

Error Batcher::run(const Task& task) {
  if (task.members.size() == 1 && task.on_success.empty()) {
    KNINJA_ASSIGN(const bool is_taken, take_if_compiled_alone(action_of(task.members[0])));
    if (is_taken) return Error::success();
  }
  uint64_t memory = 0;
  for (const Member* member : task.members)
    memory = std::max(memory, action_of(member).expected_memory);
  Turn turn{task.needs_all_memory ? Slots::kAllMemory : memory};
  KNINJA_ASSIGN(Slot slot, slots_.acquire(turn.memory));
  turn.slot.emplace(std::move(slot));
  return task.members.size() == 1 ? run_alone(task, turn) : run_batch(task.members, turn);
}

/// An error is only ever reported from a plain compile.
Expected<ProcessResult> Batcher::run_with_prefixes(Compiler& compiler, const Members& members,
                                                   Observer& observer, KernelPrefixes& prefixes) {
  const Kernel& kernel = *members[0]->kernel;
  // A prefix is how one source begins, which a batch with other sources' includes may not.
  const bool is_mixed = members.size() > 1 && members[0]->reading;
  const std::optional<Prefix> prefix =
      is_mixed ? std::nullopt
               : prefixes->choose(prefix_source(kernel),
                                  std::bind_front(&Compiler::preprocess_after, &compiler));
  if (!prefix) {
    // An edit compiles one kernel of a batch alone. A program that builds as it runs edits nothing,
    // but may go on to kernels that begin alike, and surely does if it asks to share instances.
    if (job_.context.independent ? job_.context.shares_instances || prefixes->has_earlier_sharers()
                                 : members.size() > 1 || prefixes->is_edited()) {
      const std::lock_guard lock(mutex_);
      to_prepare_ = &kernel;
    }
    return compiler.compile();
  }
  KNINJA_ASSIGN(std::optional<ProcessResult> run, compiler.compile_with(*prefix));
  if (run && !job_.context.verifies) {
    observer.add_variable(kPrefixVariable, kPrefixesOn);
    if (prefix->instances) observer.add_variable(kInstancesVariable, kPrefixesOn);
    if (prefix->instances || whole_command_of(job_.setup).has_debug_info())
      observer.add_variable(kVaryingBytesVariable, kPrefixesOn);
    return std::move(*run);
  }
  const std::string object = compiler.read_object();
  KNINJA_ASSIGN(ProcessResult plain, compiler.compile());
  if (!run && plain.ok()) prefixes->note_misfire(*prefix);
  if (run && (run->err != plain.err || !same_but_for_debug_info(object, compiler.read_object())))
    return failure(cat(kernel.name, " differs when it is compiled with a shared prefix"));
  return plain;
}

bool Batcher::prefix_hid_a_header(const Observer& observer) {
  if (!observer.distrusts_prefix() || !observer.has_variable(kPrefixVariable)) return false;
  return avoids_prefixes_ = true;
}

Expected<ProcessResult> Batcher::run_compiler(Compiler& compiler, const Members& members,
                                              Observer& observer, Turn& turn) {
  std::vector<const Kernel*> kernels;
  for (const Member* member : members) kernels.push_back(member->kernel);
  compiler.observe_before(observer, kernels);
  const bool is_plain = job_.mode == CompileMode::Compare;
  Cluster cluster(job_.context.cluster, slots_);
  RemoteOnDemand remote(current_environment(), store_, job_.context.build_dir);
  StepMeans means{is_plain ? nullptr : &store_, slots_, turn.slot, turn.steps};
  means.cluster = is_plain ? nullptr : cluster.if_set();
  means.remote = &remote;
  KNINJA_ASSIGN(ProcessResult run, run_anywhere(compiler, members, observer, turn, means));
  const std::lock_guard lock(mutex_);
  // If it fails here too, the fault is the kernel's.
  if (run.ok() && !cluster.warning().empty()) result_.messages.push_back(cluster.warning());
  if (!remote.warning().empty()) result_.messages.push_back(remote.warning());
  return run;
}

Expected<ProcessResult> Batcher::run_anywhere(Compiler& compiler, const Members& members,
                                              Observer& observer, Turn& turn, StepMeans& means) {
  if (means.cluster != nullptr && !is_gpu(job_.setup.language)) {
    PastCompile expected{.peak_memory = turn.memory};
    for (const Member* member : members) {
      const std::vector<PastCompile> past = store_.history(action_of(member).history_name);
      expected.microseconds += past.empty() ? 0 : past[0].microseconds;
    }
    KNINJA_ASSIGN(std::optional<ProcessResult> run, compiler.compile_on_cluster(means, expected));
    if (run) return std::move(*run);
  }
  // A batch defines the macros in which its members differ after its headers, not before.
  const auto prefixes = KernelPrefixes::create(job_, members[0]->kernel->macros());
  if (prefixes && !avoids_prefixes_ && varying_macros(members).empty())
    return run_with_prefixes(compiler, members, observer, *prefixes);
  if (job_.setup.toolchain.family == Family::Nvcc || job_.setup.language == Language::Hip) {
    Encoder name;
    for (const Member* member : members)
      name.put(make_key(member->kernel->source, member->kernel->macros()));
    means.may_use_prefix =
        job_.context.precompiles && job_.mode == CompileMode::Shared && !avoids_prefixes_;
    means.count_coming = [this] {
      // By then a few have ended, and others are running.
      return job_.alike - std::min<uint64_t>(job_.alike, job_.context.local_jobs + 2);
    };
    Expected<ProcessResult> run = compiler.compile_by_steps(means, make_key(name.bytes));
    if (means.used_prefix) observer.add_variable(kPrefixVariable, kPrefixesOn);
    return run;
  }
  if (!uses_launcher(job_)) return compiler.compile();
  std::string warning;
  KNINJA_ASSIGN(std::optional<ProcessResult> run, compiler.compile_elsewhere(turn.slot, warning));
  if (run) {
    observer.add_variable(kVaryingBytesVariable, kPrefixesOn);
    return std::move(*run);
  }
  if (!turn.slot) {
    KNINJA_ASSIGN(Slot slot, slots_.acquire(turn.memory));
    turn.slot.emplace(std::move(slot));
  }
  KNINJA_ASSIGN(run, compiler.compile());
  // If it fails here too, the fault is the kernel's.
  if (run->ok() && !warning.empty()) {
    const std::lock_guard lock(mutex_);
    result_.messages.push_back(warning);
  }
  return std::move(*run);
}

void Batcher::note_event(const char* what, const Members& members, int64_t begin,
                         std::vector<StepRun> steps) {
  Strings names;
  for (const Member* member : members) names.push_back(member->kernel->name);
  const std::lock_guard lock(mutex_);
  result_.events.push_back(
      {cat(what, " ", names.size() == 1 ? names[0] : counted(names.size(), "kernel")),
       join(names, "\n"), begin, now(), std::move(steps)});
}

void Batcher::fail(const Member* member, const std::string& problem, const ProcessResult* run) {
  const std::lock_guard lock(mutex_);
  result_.failures.push_back({cat(member->kernel->name, ": ", problem),
                              run != nullptr ? run->out + run->err : "",
                              run != nullptr ? reproducing_command(job_, *member->kernel) : "",
                              {action_of(member).key}});
}

Error Batcher::run_alone(const Task& task, Turn& turn) {
  Member* member = task.members[0];
  Kernel kernel = *member->kernel;
  Output output{.begin = now()};
  KNINJA_ASSIGN(Compiler compiler, Compiler::create(job_, action_of(member).own_key));
  Observer observer(job_.context.root);
  compiler.use_kernel(kernel);
  KNINJA_ASSIGN(const ProcessResult run, run_compiler(compiler, task.members, observer, turn));
  note_event("compile", task.members, output.begin, std::move(turn.steps));

  if (ran_out_of_memory(run) && !task.needs_all_memory) {
    schedule({task.members, true, task.on_success});
    return Error::success();
  }
  output.object = run.ok() ? compiler.read_object() : "";
  if (output.object.empty()) {
    fail(member, summarize_failure(run, "compiler", job_.context.time_limit_ms), &run);
    return Error::success();
  }

  if (!kernel.is_inline) {
    // The key has the text that the planner read; the compiler read the file.
    Observer source = observer;
    kernel.text = source.add_text(kernel.source);
    const bool same = kernel.text == member->kernel->text;
    if (!same || source.refusal()) observer.refuse({Cause::ChangedMeanwhile, kernel.source});
  }
  KNINJA_ASSIGN(const bool headers_see_variant,
                compiler.observe(observer, variant_macros(task.members)));
  if (prefix_hid_a_header(observer)) {
    schedule(task);
    return Error::success();
  }

  if (headers_see_variant && needs_device_link(job_.setup) && !job_.setup.device_only) {
    fail(member,
         "its variants are relocatable device code, and would share what a header makes of their "
         "macros; use those in the source alone");
    return Error::success();
  }
  output.exports.emplace_back();
  if (!makes_opaque_objects(job_.setup)) {
    auto object = ObjectFile::parse(output.object);
    if (!object) {
      fail(member, "the compiler's output is unusable: " + llvm::toString(object.takeError()),
           &run);
      return Error::success();
    }
    auto exports =
        settle_exports(*object, kernel, privacy(job_.setup, kernel, headers_see_variant));
    if (!exports) {
      fail(member, llvm::toString(exports.takeError()));
      return Error::success();
    }
    output.object = object->serialize();
    output.exports[0] = std::move(*exports);
  } else {
    output.exports[0] = likely_exports(kernel, job_.setup.language);
  }
  output.diagnostics = {split_diagnostics(run.out + run.err)};
  output.peak_memory = run.peak_memory;
  output.usages = compiler.usages();
  output.alone = &compiler;
  KNINJA_TRY(finish(task.members, std::move(output), observer));
  if (!task.on_success.empty()) schedule_halves(task.on_success);
  return Error::success();
}

void Batcher::schedule_groups(const std::vector<Members>& groups) {
  std::vector<std::vector<const Kernel*>> alone;
  for (const Members& group : groups) {
    if (group.size() == 1) alone.push_back({group[0]->kernel});
  }
  if (!alone.empty()) announce_batches(job_, alone);
  for (const Members& group : groups) schedule({group});
}

Error Batcher::run_batch(const Members& members, Turn& turn) {
  const int64_t begin = now();
  KNINJA_ASSIGN(Compiler surveyor, Compiler::create(job_, {}));
  KNINJA_ASSIGN(const Survey found, survey(surveyor, job_.setup, members));
  note_event("survey", members, begin);
  if (found.failed) split_after_failure(members, *found.failed);
  schedule_groups(found.groups);
  return found.accepted.empty() ? Error::success() : compile_batch(found, begin, turn);
}

Error Batcher::compile_batch(const Survey& found, int64_t begin, Turn& turn) {
  const Members& members = found.accepted;
  const int64_t compile_begin = now();
  std::vector<RecipeKey> keys;
  for (const Member* member : members) keys.push_back(action_of(member).key);
  KNINJA_ASSIGN(Compiler compiler, Compiler::create(job_, make_key(keys)));
  // What a survey of this job learned about a member may be used again by a later one.
  Observer observer(job_.context.root, nullptr, members[0]->reading ? started_ : begin);
  compiler.use_batch(*members[0]->kernel, members.size(),
                     batch_text(members, prelude_text(members, compiler.resolver())));
  KNINJA_ASSIGN(const ProcessResult run, run_compiler(compiler, members, observer, turn));
  note_event("compile", members, compile_begin, std::move(turn.steps));
  const std::string said = run.out + run.err;
  std::optional<ObjectFile> object =
      value_of(ObjectFile::parse(run.ok() ? compiler.read_object() : ""));
  if (!object) {
    split_after_failure(members, run);
    return Error::success();
  }

  // A survey shows nvcc one arch at a time, so a header that tests the list of archs can hide an
  // #include from it. Then it is not known whose header that is.
  if (job_.setup.toolchain.family == Family::Nvcc && members[0]->reading &&
      !were_surveyed(compiler.headers_read(), members)) {
    for (Member* member : members) {
      member->reading.reset();
      member->obstacle = Cause::OtherHeaders;
    }
    schedule_groups(by_prelude_group(members));
    return Error::success();
  }

  // Each member depends on its own headers, as it would alone.
  std::map<std::string, Observer> by_prelude;
  std::vector<Observer*> observers;
  bool headers_see_variant = false;
  for (const Member* member : members) {
    const auto [own, is_new] =
        by_prelude.try_emplace(prelude_group(*member->kernel, member->outline), observer);
    observers.push_back(&own->second);
    if (!is_new) continue;
    compiler.observe_as(*member->kernel, member->reading ? member->reading->files : Strings());
    KNINJA_ASSIGN(const bool sees, compiler.observe(own->second, variant_macros(members)));
    headers_see_variant |= sees;
    if (compiler.has_own_pch()) {
      // The survey has read the header's text, which may not be what was precompiled.
      for (Member* each : members) each->obstacle = Cause::OwnPch;
      for (Member* each : members) schedule({{each}});
      return Error::success();
    }
    if (prefix_hid_a_header(own->second)) {
      schedule({members});
      return Error::success();
    }
  }
  // Code on load outlives a member that is cut out, so all must depend on what it is made from.
  const AuditContext audit{job_.setup.language,
                           privacy(job_.setup, *members[0]->kernel, headers_see_variant),
                           by_prelude.size() == 1 ? found.set_once : OwnedNames(),
                           compiler.kernels_may_share_resources()};
  if (auto exports = audit_batch(*object, members, audit)) {
    if (job_.context.verifies) KNINJA_TRY(check_batch(job_, members));
    return finish(members,
                  {object->serialize(), std::move(*exports), diagnostics_by_member(said, members),
                   run.peak_memory, begin, compiler.usages(), std::move(observers)},
                  observer);
  }
  std::vector<Members> groups(1);
  for (Member* member : members)
    (!member->obstacle ? groups[0] : groups.emplace_back()).push_back(member);
  if (groups[0].size() == 1) groups[0][0]->obstacle = Cause::OthersFailedAudit;
  schedule_groups(groups);
  return Error::success();
}

/// An error is only ever reported from a kernel's compile alone, so it is the kernel's own.
void Batcher::split_after_failure(const Members& members, const ProcessResult& run) {
  if (ran_out_of_memory(run) || run.timed_out) return schedule_halves(members);
  const std::vector<bool> blamed = members_with_errors(run.err, members);
  Members suspects;
  Members rest;
  for (size_t i = 0; i < members.size(); ++i) (blamed[i] ? suspects : rest).push_back(members[i]);
  const std::vector<Members> alike = by_prelude_group(members);
  if (suspects.empty() && alike.size() > 1) {
    for (Member* member : members) member->obstacle = Cause::HeadersFailed;
    return schedule_groups(alike);
  }
  if (suspects.empty()) std::swap(suspects, rest);
  // A fault in a header, or in the source of many variants, would fail once for each of them.
  suspects[0]->obstacle = Cause::BatchFailed;
  const Members others(suspects.begin() + 1, suspects.end());
  schedule({{suspects[0]}, false, job_.context.keeps_going ? Members() : others});
  if (job_.context.keeps_going) schedule_halves(others);
  schedule({rest});
}

Error Batcher::finish(const Members& members, Output output, Observer& observer) {
  const GpuUsages usages =
      job_.setup.language == Language::Hip ? amd_usages(output.object) : std::move(output.usages);
  Compiled compiled{std::move(output.object), {}, {}, now() - output.begin, output.peak_memory};
  compiled.observers = std::move(output.observers);
  const Owners owners(members);
  PrototypeFinder prototypes(job_, output.alone);
  for (size_t i = 0; i < members.size(); ++i) {
    compiled.actions.push_back(&action_of(members[i]));
    Record& record = compiled.records.emplace_back();
    KNINJA_ASSIGN(record.prototypes,
                  prototypes.find(*members[i], output.exports[i],
                                  compiled.observers.empty() ? observer : *compiled.observers[i]));
    record.exports = std::move(output.exports[i]);
    record.diagnostics = std::move(output.diagnostics[i]);
    record.alone_reason = members.size() == 1 ? describe(members[i]->obstacle) : "";
    record.gpu_usages = members.size() == 1 ? usages : usages_of_member(usages, owners, i);
  }
  KNINJA_ASSIGN(const JobResult recorded,
                record_compiled(job_, store_, std::move(compiled), observer));
  for (const Member* member : members) finished_(action_of(member).key);
  const std::lock_guard lock(mutex_);
  result_.add(recorded);
  return Error::success();
}

}  // namespace kninja

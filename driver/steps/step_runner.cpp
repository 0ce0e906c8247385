#include "driver/steps/step_runner.h"

#include "driver/base/compression.h"
#include "driver/inputs/publish.h"
#include "driver/job/failure_summary.h"
#include "driver/steps/sent_steps.h"
#include "rules/steps/nvcc_plan.h"

namespace kninja {
namespace {

/// In every key. Raise it when a stored step would be read or made otherwise.
constexpr std::string_view kStepRules = "step 2";

struct StoredStep {
  std::vector<uint64_t> sizes;
  Strings packed;  ///< Standard output, standard error, and then the files.

  KNINJA_FIELDS(sizes, packed)
};

/// Its value is in every key too.
RecipeKey era_key() { return make_key(kStepRules, std::string_view("era")); }

bool writes_text(const Step& step) { return step.kind != Step::Kind::Assemble; }

/// As a step sees it, from its own working directory.
std::optional<Stamp> stamp_in(const std::string& directory, const std::string& path) {
  return stamp_of(join_path(directory, replace_all(path, "/proc/self/cwd/", "./")));
}

uint64_t likely_memory(const Step& step) {
  const uint64_t usual = facts_of(Language::Cuda).mebibytes << 20;
  if (step.kind == Step::Kind::Preprocess || step.kind == Step::Kind::Bundle) return usual / 8;
  if (step.reads.empty()) return usual;
  // Few steps need more than this for each byte of their input.
  constexpr uint64_t kGrowth = 200;
  return std::max(usual, kGrowth * stamp_of(step.reads[0]).value_or(Stamp()).size);
}

}  // namespace

void forget_steps(const Store& store) {
  best_effort(store.write(Category::Probes, era_key(), encode(random_name())));
}

StepRunner::StepRunner(const StepCall& call, StepMeans& means, const Environment& settings)
    : call_(call), means_(means), environment_(settings) {
  environment_.insert(call.process.environment.begin(), call.process.environment.end());
  KeyParts tools = call.parts;
  std::erase_if(tools, [](const KeyPart& part) { return !part.name.starts_with(kToolPart); });
  const auto era = store() ? store()->read<std::string>(Category::Probes, era_key()) : std::nullopt;
  if (era) store()->mark_used(Category::Probes, era_key().digest);
  tools_ = make_key(kStepRules, tools, era.value_or(""));
}

PastCompile StepRunner::expected(const Step& step) const {
  const std::vector<PastCompile> past =
      store() != nullptr ? store()->history(name_of(step)) : std::vector<PastCompile>();
  return past.empty() ? PastCompile{.peak_memory = likely_memory(step)} : past[0];
}

Process StepRunner::process_for(const Step& step) const {
  Process process = call_.process;
  // With exec, a signal that ends the tool is not turned into the shell's words.
  process.argv = {"/bin/sh", "-c", "exec " + step.command};
  process.environment = environment_;
  return process;
}

ProcessResult StepRunner::ended(const Step& step, StepRun::How how, Placement placement) {
  note(step, how, placement.begin);
  ProcessResult run = std::move(placement.run).value_or(ProcessResult());
  if (store() != nullptr && run.ok()) {
    best_effort(store()->add_history(
        name_of(step), {.microseconds = placement.microseconds, .peak_memory = run.peak_memory},
        1));
  }
  return run;
}

Expected<ProcessResult> StepRunner::run(const Step& step, bool may_send) {
  const Process process = process_for(step);
  const PastCompile past = expected(step);
  std::optional<Slot> slot;
  if (may_send && means_.cluster != nullptr) {
    KNINJA_ASSIGN(Placement placement, send_step(*means_.cluster, call_, step, process, past));
    if (placement.run) return ended(step, StepRun::How::Cluster, std::move(placement));
    if (placement.slot) slot.emplace(std::move(*placement.slot));
  }
  for (bool was_killed = false;; was_killed = true, slot.reset()) {
    if (!slot) {
      KNINJA_ASSIGN(Slot own,
                    means_.slots.acquire(was_killed ? Slots::kAllMemory : past.peak_memory));
      slot.emplace(std::move(own));
    }
    const int64_t begin = now();
    KNINJA_ASSIGN(ProcessResult result, run_process(process));
    if (ran_out_of_memory(result) && !was_killed) continue;
    const auto microseconds = static_cast<uint64_t>(std::max<int64_t>(now() - begin, 0) / 1000);
    return ended(step, StepRun::How::Here, {std::move(result), {}, begin, microseconds});
  }
}

Expected<std::optional<ProcessResult>> StepRunner::send_host(const Step& host) {
  const PastCompile past = expected(host);
  if (means_.cluster == nullptr || call_.toolchain.is_wrapped || !is_worth_sending(past, true))
    return std::nullopt;
  Process process = process_for(host);
  process.argv = words_of(host, environment_);
  if (process.argv.empty()) return std::nullopt;
  const auto program = find_program(process.argv[0], variable(environment_, "PATH"));
  if (!program) return std::nullopt;
  process.argv[0] = *program;
  KNINJA_ASSIGN(std::optional<Slot> slot,
                means_.slots.acquire(likely_memory({Step::Kind::Preprocess})));
  KNINJA_ASSIGN(Placement placement, send_compile({process, call_.toolchain.host, Language::Cpp,
                                                   call_.scratch, past, host.name},
                                                  means_, slot));
  if (!placement.run) return std::nullopt;
  return ended(host, StepRun::How::Cluster, std::move(placement));
}

Expected<ProcessResult> StepRunner::run_or_fetch(const Step& step) {
  const int64_t begin = now();
  KNINJA_ASSIGN(const Strings inputs, read_inputs(step));
  const RecipeKey key = key_of(step, inputs);
  if (const std::optional<StepResult> found = find(key)) {
    note(step, StepRun::How::Cached, begin);
    return restore(step, *found);
  }
  KNINJA_ASSIGN(ProcessResult ran, run(step));
  KNINJA_ASSIGN(const StepResult result, collect(step, ran));
  // A source that ptxas looks at may have changed meanwhile.
  if (step.kind != Step::Kind::Assemble || key_of(step, inputs) == key) keep(key, result);
  return ran;
}

Expected<Strings> StepRunner::read_inputs(const Step& step) const {
  Strings inputs;
  for (const std::string& path : step.reads) {
    KNINJA_ASSIGN(const std::string bytes, read_file(join_path(call_.process.directory, path)));
    inputs.push_back(hide_files(step, call_.scratch, bytes));
  }
  return inputs;
}

RecipeKey StepRunner::name_of(const Step& step) const {
  return make_key(kStepRules, call_.name, step.name, step.arch);
}

RecipeKey StepRunner::key_of(const Step& step, const Strings& inputs) const {
  Encoder key;
  key.put(make_key(tools_, hide_files(step, call_.scratch, without_replaced_path(step.command))));
  for (const std::string& input : inputs) key.put(digest_of(input));
  // Line information names files from the working directory, and ptxas adds their times and sizes.
  if (call_.command.first_with(kEmbedsPaths) != nullptr) {
    const std::string named = variable(environment_, "PWD");
    key.put(make_key(named, named.starts_with("/proc/") ? "" : absolute_path(".")));
  }
  for (const std::string& path : writes_text(step) ? Strings() : ptx_sources(inputs[0])) {
    const Stamp stamp = stamp_in(call_.process.directory, path).value_or(Stamp());
    key.put(make_key(stamp.size, stamp.modified));
  }
  return make_key(key.bytes);
}

Expected<StepResult> StepRunner::collect(const Step& step, ProcessResult run) const {
  StepResult result{{}, std::move(run), expected(step).microseconds};
  for (std::string* text : {&result.run.out, &result.run.err})
    *text = hide_files(step, call_.scratch, *text);
  for (const std::string& path : result.run.ok() ? step.writes : Strings()) {
    KNINJA_ASSIGN(std::string bytes, read_file(join_path(call_.process.directory, path)));
    result.files.push_back(writes_text(step) ? hide_files(step, call_.scratch, bytes)
                                             : std::move(bytes));
  }
  return result;
}

Expected<ProcessResult> StepRunner::restore(const Step& step, const StepResult& result) const {
  for (size_t i = 0; i < step.writes.size() && i < result.files.size(); ++i) {
    const std::string& bytes = result.files[i];
    KNINJA_TRY(write_file(join_path(call_.process.directory, step.writes[i]),
                          writes_text(step) ? show_files(step, call_.scratch, bytes) : bytes));
  }
  ProcessResult run = result.run;
  for (std::string* text : {&run.out, &run.err}) *text = show_files(step, call_.scratch, *text);
  return run;
}

void StepRunner::note(const Step& step, StepRun::How how, int64_t begin) {
  const std::lock_guard lock(mutex_);
  means_.runs.push_back({step.name, step.arch, how, begin, now()});
}

std::optional<StepResult> StepRunner::find(const RecipeKey& key) const {
  if (store() == nullptr) return std::nullopt;
  std::vector<Record> records = store()->records(key);
  if (records.empty() && means_.remote != nullptr) {
    means_.remote->pull_step(key);
    records = store()->records(key);
  }
  const auto stored = records.empty()
                          ? std::nullopt
                          : decode<StoredStep>(store()->read_blob(records[0].output).value_or(""));
  if (!stored || stored->packed.size() < 2 || stored->packed.size() != stored->sizes.size())
    return std::nullopt;
  Strings texts;
  for (size_t i = 0; i < stored->packed.size(); ++i) {
    std::optional<std::string> text = expand(stored->packed[i], stored->sizes[i]);
    if (!text) return std::nullopt;
    texts.push_back(std::move(*text));
  }
  store()->mark_used(Category::Records, key.digest);
  store()->mark_used(Category::Blobs, records[0].output);
  StepResult result{{}, {.out = texts[0], .err = texts[1]}, records[0].microseconds};
  std::move(texts.begin() + 2, texts.end(), std::back_inserter(result.files));
  return result;
}

void StepRunner::keep(const RecipeKey& key, const StepResult& result) const {
  if (store() == nullptr || !result.run.ok()) return;
  StoredStep stored;
  const auto add = [&](const std::string& text) {
    stored.sizes.push_back(text.size());
    stored.packed.push_back(compress(text));
  };
  add(result.run.out);
  add(result.run.err);
  std::ranges::for_each(result.files, add);
  Record record{.microseconds = result.microseconds};
  const bool is_stored =
      !llvm::errorToBool(publish_bytes(*store(), {}, encode(stored), key, record));
  if (is_stored && means_.remote != nullptr) means_.remote->push_step({key, record, true});
}

}  // namespace kninja

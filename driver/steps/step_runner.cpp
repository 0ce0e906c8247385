#include "driver/steps/step_runner.h"

#include "driver/base/compression.h"
#include "driver/inputs/publish.h"
#include "driver/job/failure_summary.h"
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

uint64_t StepRunner::expected_memory(const Step& step) const {
  const std::vector<PastCompile> past =
      store() != nullptr ? store()->history(name_of(step)) : std::vector<PastCompile>();
  if (!past.empty()) return past[0].peak_memory;
  const uint64_t usual = facts_of(Language::Cuda).mebibytes << 20;
  if (step.kind == Step::Kind::Preprocess || step.kind == Step::Kind::Bundle) return usual / 8;
  if (step.reads.empty()) return usual;
  // Few steps need more than this for each byte of their input.
  constexpr uint64_t kGrowth = 200;
  return std::max(usual, kGrowth * stamp_of(step.reads[0]).value_or(Stamp()).size);
}

Expected<ProcessResult> StepRunner::run(const Step& step) {
  Process process = call_.process;
  // With exec, a signal that ends the tool is not turned into the shell's words.
  process.argv = {"/bin/sh", "-c", "exec " + step.command};
  process.environment = environment_;
  bool was_killed = false;
  for (uint64_t memory = expected_memory(step);; memory = Slots::kAllMemory) {
    KNINJA_ASSIGN(const Slot slot, means_.slots.acquire(memory));
    const int64_t begin = now();
    KNINJA_ASSIGN(ProcessResult result, run_process(process));
    if (ran_out_of_memory(result) && !std::exchange(was_killed, true)) continue;
    note(step, false, begin);
    if (store() != nullptr && result.ok())
      best_effort(store()->add_history(name_of(step), {.peak_memory = result.peak_memory}, 1));
    return result;
  }
}

Expected<ProcessResult> StepRunner::run_or_fetch(const Step& step) {
  const int64_t begin = now();
  KNINJA_ASSIGN(const Strings inputs, read_inputs(step));
  const RecipeKey key = key_of(step, inputs);
  if (const std::optional<StepResult> found = find(key)) {
    note(step, true, begin);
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
  key.put(make_key(tools_, hide_files(step, call_.scratch, step.command)));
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
  StepResult result{{}, std::move(run)};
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

void StepRunner::note(const Step& step, bool cached, int64_t begin) {
  const std::lock_guard lock(mutex_);
  means_.runs.push_back({step.name, step.arch, cached, begin, now()});
}

std::optional<StepResult> StepRunner::find(const RecipeKey& key) const {
  const std::vector<Record> records =
      store() != nullptr ? store()->records(key) : std::vector<Record>();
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
  StepResult result{.run = {.out = texts[0], .err = texts[1]}};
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
  Record record;
  best_effort(publish_bytes(*store(), {}, encode(stored), key, record));
}

}  // namespace kninja

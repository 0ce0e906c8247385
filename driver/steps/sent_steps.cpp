#include "driver/steps/sent_steps.h"

#include "rules/steps/nvcc_plan.h"
#include "rules/steps/text_compile.h"
#include "toolchains/host/gnu.h"

namespace kninja {
namespace {

uint64_t size_of_file(const std::string& path) { return stamp_of(path).value_or(Stamp()).size; }

/// cicc's time goes to templates, which its input's size does not show.
bool looks_heavy(const Step& step) {
  constexpr uint64_t kHeavyData = 2'000'000;
  constexpr uint64_t kHeavyCode = 32'000;
  if (step.kind == Step::Kind::CompileDevice) return true;
  uint64_t size = 0;
  for (const std::string& path : step.reads) size += size_of_file(path);
  return size >= (step.kind == Step::Kind::Assemble ? kHeavyCode : kHeavyData);
}

bool is_self_contained(const StepCall& call, const Step& step, const Process& setting) {
  if (call.toolchain.is_wrapped) return false;
  // It takes long only when it is told to compress hard.
  if (step.name == "fatbinary") return contains(step.command, "compress-mode");
  // ptxas records the sizes and times of the sources that line information names.
  if (step.kind == Step::Kind::Assemble)
    return step.name != "ptxas" || ptx_sources(read_if_present(step.reads[0]).value_or("")).empty();
  if (step.kind != Step::Kind::CompileDevice && step.kind != Step::Kind::SplitHost) return false;
  if (contains_any(step.command, {" -g ", "device-debug"})) return false;
  // Line information names files from the working directory, which a worker spells in one way.
  const std::string named = variable(setting.environment, "PWD");
  return !contains(step.command, "line-info") || named.empty() ||
         named.starts_with("/proc/self/") || named == absolute_path(setting.directory);
}

/// Whether each command's program was found. Its path then stands in its place.
bool find_programs(std::vector<Strings>& commands, const Process& setting) {
  return std::ranges::all_of(commands, [&](Strings& command) {
    const auto path = find_program(command[0], variable(setting.environment, "PATH"));
    if (path) command[0] = *path;
    return path && read_start(*path, 4) == "\177ELF";
  });
}

/// Nothing if the text is light, or could give another object.
Expected<std::optional<ClusterStep>> step_for_text(const TextCall& call, const TextCompile& cut,
                                                   const std::string& text,
                                                   const std::string& object) {
  constexpr uint64_t kHeavyText = 400'000;
  constexpr uint64_t kHeavySource = 20'000;
  const bool is_heavy = size_of_file(text) >= kHeavyText ||
                        size_of_file(join_path(call.process.directory, cut.source)) >= kHeavySource;
  if (!is_worth_sending(call.expected, is_heavy)) return std::nullopt;
  KNINJA_ASSIGN(const std::string preprocessed, read_file(text));
  if (!text_gives_same_object(preprocessed)) return std::nullopt;
  // The host code of a CUDA source was preprocessed before, so it has those marks in any case.
  if (call.family == Family::Gcc && call.name != "host")
    KNINJA_TRY(write_file(text, with_macros_as_own_code(preprocessed)));
  Process question = call.process;
  question.argv = cut.question;
  KNINJA_ASSIGN(const ProcessResult answer, run_process(question));
  ClusterStep step{call.name, programs_for_text(answer.err, text, object), {text}, {object}};
  if (!answer.ok() || step.commands.empty() || !find_programs(step.commands, call.process))
    return std::nullopt;
  if (step.commands.size() > 1) step.leftovers = {step.commands[1].back()};
  step.setting = &call.process;
  step.scratch = call.scratch;
  step.memory = call.expected.peak_memory;
  return step;
}

}  // namespace

bool is_worth_sending(const Step& step, const PastCompile& expected) {
  return !step.reads.empty() && is_worth_sending(expected, looks_heavy(step));
}

Expected<Placement> send_step(Cluster& cluster, const StepCall& call, const Step& step,
                              const Process& setting, const PastCompile& expected) {
  if (!is_worth_sending(step, expected) || !is_self_contained(call, step, setting))
    return Placement();
  std::vector<Strings> commands = {words_of(step, setting.environment)};
  if (commands[0].empty() || !find_programs(commands, setting)) return Placement();
  const bool writes_text = is_one_of(step.name, {"cicc", "cudafe++"});
  return cluster.place({step.name, commands, step.reads, step.writes, step.leftovers, writes_text,
                        &setting, call.scratch, expected.peak_memory});
}

Expected<Placement> send_compile(const TextCall& call, StepMeans& means,
                                 std::optional<Slot>& slot) {
  const std::string text =
      cat(call.scratch, "/kninja.text.", call.language == Language::C ? "i" : "ii");
  const std::string object = call.scratch + "/kninja.text.o";
  const std::optional<TextCompile> cut = cut_at_text(
      call.family == Family::Gcc ? Dialect::Gcc : Dialect::Clang, call.process.argv, text, object);
  if (!cut || !is_worth_sending(call.expected, true)) return Placement();
  Process preprocess = call.process;
  preprocess.argv = cut->preprocess;
  KNINJA_ASSIGN(ProcessResult first, run_process(preprocess));
  // Only a run here gives the warnings in their order and their words.
  std::optional<ClusterStep> step;
  if (first.ok() && first.out.empty() && trim(take_search_report(first.err).rest).empty()) {
    KNINJA_ASSIGN(step, step_for_text(call, *cut, text, object));
  }
  if (step) slot.reset();
  KNINJA_ASSIGN(Placement placement, step ? means.cluster->place(*step) : Placement());
  // nvcc's own texts lie beside it, and are read for the headers that they name.
  remove_tree(text);

  const bool is_silent = placement.run && placement.run->out.empty() && placement.run->err.empty();
  const std::string bytes = is_silent ? read_if_present(object).value_or("") : "";
  if (!bytes.empty() && !records_columns(bytes)) {
    KNINJA_TRY(write_file(join_path(call.process.directory, cut->output), bytes));
    placement.run->err = first.err;
    return placement;
  }
  if (placement.slot) slot.emplace(std::move(*placement.slot));
  if (!slot) {
    KNINJA_ASSIGN(Slot own, means.slots.acquire(call.expected.peak_memory));
    slot.emplace(std::move(own));
  }
  return Placement();
}

}  // namespace kninja

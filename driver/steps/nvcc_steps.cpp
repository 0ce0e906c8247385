#include "driver/steps/nvcc_steps.h"

#include "driver/steps/device_compile.h"
#include "driver/steps/host_prefix.h"
#include "driver/steps/step_graph.h"
#include "rules/steps/line_paths.h"
#include "rules/steps/nvcc_plan.h"
#include "rules/steps/one_line.h"

namespace kninja {
namespace {

/// A device link fails if two objects have the same module id, so it is left to nvcc's chance.
bool needs_fresh_id(const Step& step, const StepCall& call) {
  return !call.seed_is_unique && makes_linked_module_id(step);
}

Expected<std::optional<NvccPlan>> ask_for_plan(const StepCall& call) {
  Process question = call.process;
  Strings& argv = question.argv;
  // With --threads, CUDA 12's dry run fails.
  for (const Argument& argument : call.command.arguments()) {
    if (!argument.has(kNoEffect) || !argument.is_own()) continue;
    const Strings& words = argument.words;
    const auto found = std::search(argv.begin(), argv.end(), words.begin(), words.end());
    if (found != argv.end()) argv.erase(found, found + std::ssize(words));
  }
  argv.emplace_back("--dryrun");
  KNINJA_ASSIGN(const ProcessResult dry_run, run_process(question));
  std::optional<NvccPlan> plan = read_nvcc_plan(dry_run.err, call.scratch);
  if (!dry_run.ok() || !dry_run.out.empty() || !plan) return std::nullopt;
  for (const Step& step : plan->steps) {
    if (step.kind == Step::Kind::Depfile && step.writes[0] != call.depfile.path)
      return std::nullopt;
  }
  argv = {call.process.argv[0], "--help"};
  KNINJA_ASSIGN(const ProcessResult help, run_process(question));
  for (Step& step : plan->steps) {
    if (contains(help.out, "--frandom-seed") && !needs_fresh_id(step, call))
      seed_module_id(step, call.seed.digest.short_hex());
  }
  return plan;
}

class NvccSteps {
 public:
  NvccSteps(const StepCall& call, StepMeans& means, const NvccPlan& plan)
      : call_(call),
        plan_(plan),
        runner_(call, means, plan.settings),
        maps_lines_(!call.mapped_folders.empty() && can_map_line_paths(plan.steps)) {}

  bool maps_lines() const { return maps_lines_; }

  std::optional<ProcessResult> run() {
    return run_side_by_side(plan_.steps, plan_.warnings,
                            [this](const Step& step) { return run_and_map(step); });
  }

 private:
  Expected<ProcessResult> run_and_map(const Step& step) {
    if (maps_lines_ && step.kind == Step::Kind::Bundle)
      return run_step(map_bundle_name(step, call_.mapped_folders));
    KNINJA_ASSIGN(ProcessResult run, run_step(step));
    if (maps_lines_ && step.kind == Step::Kind::CompileDevice && run.ok()) {
      KNINJA_ASSIGN(const std::string ptx, read_file(step.writes[0]));
      KNINJA_TRY(write_file(step.writes[0], map_ptx_files(ptx, call_.mapped_folders)));
    }
    return run;
  }

  Expected<ProcessResult> run_step(const Step& step) {
    if (needs_fresh_id(step, call_)) return runner_.run(step);
    switch (step.kind) {
      case Step::Kind::Depfile:
        return write_depfile(step);
      case Step::Kind::SplitHost:
      case Step::Kind::Assemble:
        return runner_.run_or_fetch(step);
      case Step::Kind::CompileDevice:
        return compile_device(runner_, step);
      case Step::Kind::CompileHost:
        return compile_host(step);
      default:
        return runner_.run(step);
    }
  }

  Expected<ProcessResult> write_depfile(const Step& step) const {
    std::string texts;
    for (const std::string& path : step.reads) {
      KNINJA_ASSIGN(const std::string text, read_file(path));
      texts += text;
    }
    Strings files = files_for_depfile(texts, call_.depfile.with_system);
    std::erase(files, call_.source);
    files.insert(files.begin(), call_.source);
    KNINJA_TRY(write_file(call_.depfile.path, depfile_text(call_.depfile, files, call_.toolchain)));
    return ProcessResult();
  }

  /// The stub's line numbers count only if they reach the object or a warning.
  Expected<ProcessResult> compile_host(const Step& step) {
    if (!call_.command.has_debug_info() && call_.command.first_with(kEmbedsPaths) == nullptr) {
      KNINJA_ASSIGN(std::optional<ProcessResult> sent, runner_.send_host(step));
      if (sent) return std::move(*sent);
      KNINJA_ASSIGN(ProcessResult run, run_with_host_prefix(runner_, step));
      if (!contains(run.err, kOneLine.substr(0, kOneLine.size() - 1))) return run;
    }
    for (const Step& cicc : plan_.steps) {
      if (cicc.kind == Step::Kind::CompileDevice && std::ranges::count(step.reads, stub_of(cicc)))
        KNINJA_TRY(correct_stub(runner_, cicc));
    }
    return runner_.run(step);
  }

  const StepCall& call_;
  const NvccPlan& plan_;
  StepRunner runner_;
  bool maps_lines_;
};

}  // namespace

Expected<ProcessResult> compile_in_steps(const StepCall& call, StepMeans& means) {
  KNINJA_ASSIGN(const std::optional<NvccPlan> plan, ask_for_plan(call));
  if (!plan) return run_process(call.process);
  means.slot.reset();
  NvccSteps steps(call, means, *plan);
  if (std::optional<ProcessResult> result = steps.run()) {
    means.mapped_lines = steps.maps_lines();
    return std::move(*result);
  }
  KNINJA_ASSIGN(const Slot slot, means.slots.acquire(facts_of(Language::Cuda).mebibytes << 20));
  return run_process(call.process);
}

}  // namespace kninja

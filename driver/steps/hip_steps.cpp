#include "driver/steps/hip_steps.h"

#include "driver/job/failure_summary.h"
#include "driver/steps/hip_device.h"
#include "driver/steps/step_graph.h"
#include "rules/steps/hip_plan.h"

namespace kninja {
namespace {

/// With such options the passes share files, or the optimiser reads some of its own.
bool has_further_files(const Command& command) {
  return std::ranges::any_of(command.arguments(), [](const Argument& argument) {
    return (argument.has(kReadsFile) || argument.has(kWritesFile) || argument.has(kBesideObject) ||
            argument.has(kEmbedsPaths)) &&
           !is_depfile_option(argument) && argument.meaning != Meaning::Output;
  });
}

/// The id is a hash of the call's options, and -### would be one of them. So the call itself is
/// made, with variables that have clang print its first step, and have that step fail at once.
Expected<std::string> ask_for_unit_id(const StepCall& call) {
  const std::string printed = join_path(call.scratch, "kninja.printed");
  Process question = call.process;
  question.environment["CC_PRINT_OPTIONS"] = "1";
  question.environment["CC_PRINT_OPTIONS_FILE"] = printed;
  question.environment["SOURCE_DATE_EPOCH"] = "none";
  KNINJA_TRY(run_process(question).takeError());
  return unit_id_in(read_if_present(printed).value_or(""));
}

Expected<std::optional<HipPlan>> ask_for_hip_plan(const StepCall& call) {
  if (has_further_files(call.command)) return std::nullopt;
  Process question = call.process;
  question.argv.emplace_back("-###");
  KNINJA_ASSIGN(const ProcessResult answer, run_process(question));
  std::optional<HipPlan> plan = read_hip_plan(answer.err, call.scratch);
  // A program between hipcc and clang may do more than it prints.
  if (!answer.ok() || !answer.out.empty() || !plan ||
      !is_same_file(plan->front_end, call.toolchain.command[0]))
    return std::nullopt;
  const std::string id = unit_id_in(answer.err);
  if (id.empty() || std::ranges::count(call.process.argv, "-cuid=" + id) > 0 ||
      !may_show_unit_id(call.toolchain.version))
    return plan;
  KNINJA_ASSIGN(const std::string true_id, ask_for_unit_id(call));
  return true_id.empty() ? std::nullopt : read_hip_plan(answer.err, call.scratch, true_id);
}

}  // namespace

Expected<ProcessResult> compile_hip_in_steps(const StepCall& call, StepMeans& means) {
  KNINJA_ASSIGN(const std::optional<HipPlan> plan, ask_for_hip_plan(call));
  if (!plan) return run_process(call.process);
  for (size_t i = 0; i + 1 < plan->steps.size(); ++i)
    KNINJA_TRY(make_directories(std::string(parent_path(plan->steps[i].writes[0]))));
  means.slot.reset();
  StepRunner runner(call, means, {});
  std::optional<ProcessResult> result =
      run_side_by_side(plan->steps, plan->warnings, [&](const Step& step) {
        return step.kind == Step::Kind::CompileDevice ? compile_hip_device(runner, step)
                                                      : runner.run(step);
      });
  // After a failure clang has words of its own, and removes some of the outputs.
  if (result && (result->ok() || result->timed_out || ran_out_of_memory(*result)))
    return std::move(*result);
  KNINJA_ASSIGN(const Slot slot, means.slots.acquire(facts_of(Language::Hip).mebibytes << 20));
  return run_process(call.process);
}

}  // namespace kninja

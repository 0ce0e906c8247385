#include "driver/steps/device_compile.h"

#include <future>

#include "rules/steps/device_text.h"
#include "rules/steps/nvcc_plan.h"
#include "rules/steps/one_line.h"

namespace kninja {
namespace {

class DeviceCompile {
 public:
  DeviceCompile(StepRunner& runner, const Step& cicc)
      : runner_(runner),
        cicc_(cicc),
        keeps_lines_(runner.call().command.first_with(kEmbedsPaths) != nullptr ||
                     contains(cicc.command, "line-info")),
        earlier_(
            make_key(std::string_view("earlier"), runner.name_of(cicc), runner.key_of(cicc, {}))) {}

  Expected<ProcessResult> run() {
    const int64_t begin = now();
    KNINJA_ASSIGN(inputs_, runner_.read_inputs(cicc_));
    const RecipeKey key = runner_.key_of(cicc_, inputs_);
    if (const std::optional<StepResult> found = runner_.find(key)) {
      runner_.note(cicc_, StepRun::How::Cached, begin);
      return runner_.restore(cicc_, *found);
    }
    KNINJA_ASSIGN(const std::optional<StepResult> front, compare());
    KNINJA_ASSIGN(const std::optional<StepResult> same, with_known_ptx(front));
    if (same) {
      runner_.keep(key, *same);
      runner_.note(cicc_, StepRun::How::Cached, now());
      return runner_.restore(cicc_, *same);
    }
    KNINJA_ASSIGN(ProcessResult ran, runner_.run(cicc_));
    KNINJA_ASSIGN(const StepResult result, runner_.collect(cicc_, ran));
    runner_.keep(key, result);
    if (front) {
      keep_by_ir(*front, result);
    } else if (ran.ok() && can_compare()) {
      runner_.keep(earlier_, {inputs_, {}, result.microseconds});
    }
    return ran;
  }

  /// The front end's result for these inputs, with a digest of its code in place of the IR. Nothing
  /// if it fails: cicc itself is then to say why.
  Expected<std::optional<StepResult>> run_front_end(const Strings& inputs) const {
    const std::string folder = join_path(runner_.call().scratch, "kninja.compare" + random_name());
    const Step step = front_end_of(cicc_, folder);
    const RecipeKey key = runner_.key_of(step, inputs);
    if (std::optional<StepResult> found = runner_.find(key)) return found;
    KNINJA_TRY(make_directories(folder));
    // The scratch folder stays hidden, since the IR holds the names of files.
    for (size_t i = 0; i < inputs.size(); ++i) KNINJA_TRY(write_file(step.reads[i], inputs[i]));
    KNINJA_ASSIGN(ProcessResult ran, runner_.run(step));
    KNINJA_ASSIGN(StepResult result, runner_.collect(step, std::move(ran)));
    const std::string text = read_if_present(step.leftovers.back()).value_or("");
    remove_tree(folder);
    if (result.files.empty() || result.files[0].empty() || text.empty()) return std::nullopt;
    result.files[0] = make_key(result.files[0], device_code_in(text)).digest.hex();
    runner_.keep(key, result);
    return result;
  }

 private:
  /// Full debug information describes more than the IR for linking does, and needs no optimiser.
  /// A stub that is made again must not bring a new module id.
  bool can_compare() const {
    return !contains_any(cicc_.command, {" -g ", "device-debug"}) && cicc_.writes.size() <= 2;
  }

  Strings comparable(Strings inputs) const {
    if (std::optional<std::string> text = keeps_lines_ ? std::nullopt : on_one_line(inputs[0]))
      inputs[0] = std::move(*text);
    return inputs;
  }

  RecipeKey ir_key(const StepResult& front) const {
    return make_key(runner_.key_of(cicc_, {}), front.files[0]);
  }

  void keep_by_ir(const StepResult& front, const StepResult& result) const {
    // The front end's messages will stand for all, so the optimiser must have none of its own.
    if (!result.files.empty() && says_no_more(result.said(), front.said()) &&
        says_no_more(front.said(), result.said()) &&
        (keeps_lines_ || ptx_sources(result.files[0]).empty()))
      runner_.keep(ir_key(front), {{result.files[0]}, {}, result.microseconds});
  }

  /// Runs the front end on the inputs, and on those of a first compile that has no key yet.
  /// Nothing if this is the first compile.
  Expected<std::optional<StepResult>> compare() const {
    const std::optional<StepResult> earlier = can_compare() ? runner_.find(earlier_) : std::nullopt;
    if (!earlier) return std::nullopt;
    const Strings inputs = comparable(inputs_);
    const std::optional<StepResult> made = runner_.find(runner_.key_of(cicc_, earlier->files));
    if (!made) return run_front_end(inputs);
    const Strings before = comparable(earlier->files);
    // The same text is compiled once, and then found in the store.
    auto old = std::async(before == inputs ? std::launch::deferred : std::launch::async,
                          [&] { return value_of(run_front_end(before)).value_or(std::nullopt); });
    KNINJA_ASSIGN(std::optional<StepResult> front, run_front_end(inputs));
    if (const std::optional<StepResult> old_front = old.get()) keep_by_ir(*old_front, *made);
    // It now only says that the file has been compiled before.
    runner_.keep(earlier_, {{""}});
    return front;
  }

  Expected<std::optional<StepResult>> with_known_ptx(std::optional<StepResult> front) const {
    const std::optional<StepResult> known = front ? runner_.find(ir_key(*front)) : std::nullopt;
    if (!known) return std::nullopt;
    if (!front->said().empty()) {
      // For the warnings' true lines.
      KNINJA_ASSIGN(front, run_front_end(inputs_));
    }
    if (front) front->files[0] = known->files[0];
    return front;
  }

  StepRunner& runner_;
  const Step& cicc_;
  bool keeps_lines_;
  RecipeKey earlier_;  ///< Where a first compile leaves its inputs.
  Strings inputs_;
};

}  // namespace

Expected<ProcessResult> compile_device(StepRunner& runner, const Step& cicc) {
  return DeviceCompile(runner, cicc).run();
}

Error correct_stub(StepRunner& runner, const Step& cicc) {
  if (!contains(read_if_present(stub_of(cicc)).value_or(""), cat("\n# ", kOneLine, " ")))
    return Error::success();
  KNINJA_ASSIGN(const Strings inputs, runner.read_inputs(cicc));
  KNINJA_ASSIGN(const std::optional<StepResult> front,
                DeviceCompile(runner, cicc).run_front_end(inputs));
  if (!front) return runner.run(cicc).takeError();
  return write_file(stub_of(cicc), show_files(cicc, runner.call().scratch, front->files[1]));
}

}  // namespace kninja

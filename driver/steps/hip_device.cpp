#include "driver/steps/hip_device.h"

#include "driver/job/failure_summary.h"
#include "driver/steps/sent_steps.h"
#include "rules/steps/bitcode.h"

namespace kninja {
namespace {

/// What a compile leaves for the next one of the same source.
struct LastCompile {
  std::string bitcode;
  bool ran_whole = false;
  bool warned = false;

  KNINJA_FIELDS(bitcode, ran_whole, warned)
};

class HipDevice {
 public:
  HipDevice(StepRunner& runner, const Step& device, DeviceHalves halves)
      : runner_(runner),
        device_(device),
        halves_(std::move(halves)),
        last_key_(make_key(std::string_view("last"), runner.name_of(device), key_of(""))) {
    if (const std::optional<StepResult> found = runner.find(last_key_))
      last_ = decode<LastCompile>(found->files[0]).value_or(LastCompile());
  }

  Expected<ProcessResult> run() {
    if (last_.ran_whole) return run_whole();
    KNINJA_ASSIGN(ProcessResult front, runner_.run(halves_.front));
    if (!front.ok()) return front;
    KNINJA_ASSIGN(bitcode_, read_file(halves_.front.writes[0]));
    if (const std::optional<StepResult> known = find_object()) {
      runner_.note(device_, StepRun::How::Cached, now());
      KNINJA_TRY(write_file(device_.writes[0], known->files[0]));
      return front;
    }

    // Inline assembly may name a file, which a worker would look for on its own disk.
    const bool may_send = runner_.means().cluster != nullptr &&
                          is_worth_sending(halves_.back, runner_.expected(halves_.back)) && text();
    KNINJA_ASSIGN(ProcessResult back, runner_.run(halves_.back, may_send));
    if (back.timed_out || ran_out_of_memory(back)) return back;
    const std::string object = read_if_present(device_.writes[0]).value_or("");
    if (!back.ok() || !back.out.empty() || !back.err.empty() ||
        has_numbered_symbol(object, bitcode_))
      return run_whole();
    runner_.keep(key_of(bitcode_), {{object}, {}, runner_.expected(halves_.back).microseconds});
    remember({bitcode_});
    front.peak_memory = std::max(front.peak_memory, back.peak_memory);
    return front;
  }

 private:
  RecipeKey key_of(const std::string& bitcode) const {
    return runner_.key_of(halves_.back, {bitcode});
  }

  void remember(const LastCompile& last) const { runner_.keep(last_key_, {{encode(last)}}); }

  /// Later compiles go straight here, until the source's warnings are gone.
  Expected<ProcessResult> run_whole() const {
    KNINJA_ASSIGN(ProcessResult run, runner_.run(device_));
    const bool warned = contains(run.err, " generated when compiling for ");
    if (run.ok()) remember({"", warned || !last_.warned, warned});
    return run;
  }

  std::optional<std::string> comparable(const std::string& bitcode) const {
    const Step step = disassembly_of(halves_, device_.writes[0] + ".compared");
    if (llvm::errorToBool(write_file(step.reads[0], bitcode))) return std::nullopt;
    const std::optional<ProcessResult> run = value_of(runner_.run(step));
    const auto text = run && run->ok() ? read_if_present(step.writes[0]) : std::nullopt;
    return text ? comparable_ir(*text) : std::nullopt;
  }

  const std::optional<std::string>& text() {
    if (!std::exchange(has_text_, true)) text_ = comparable(bitcode_);
    return text_;
  }

  /// The bitcode is read as text only if there is something to compare it with.
  std::optional<StepResult> find_object() {
    std::optional<StepResult> known = runner_.find(key_of(bitcode_));
    if (!known && last_.bitcode.empty()) return std::nullopt;
    const std::optional<std::string>& now = text();
    if (!now) return std::nullopt;
    if (known) return known;
    if (!contains(*now, "!srcloc ")) return std::nullopt;
    known = runner_.find(key_of(last_.bitcode));
    return known && comparable(last_.bitcode) == now ? known : std::nullopt;
  }

  StepRunner& runner_;
  const Step& device_;
  DeviceHalves halves_;
  RecipeKey last_key_;
  LastCompile last_;
  std::string bitcode_;
  bool has_text_ = false;
  std::optional<std::string> text_;  ///< Of `bitcode_`.
};

}  // namespace

Expected<ProcessResult> compile_hip_device(StepRunner& runner, const Step& device) {
  std::optional<DeviceHalves> halves = halves_of(device);
  if (!halves) return runner.run(device);
  return HipDevice(runner, device, std::move(*halves)).run();
}

}  // namespace kninja

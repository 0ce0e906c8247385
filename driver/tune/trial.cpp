#include "driver/tune/trial.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <chrono>
#include <cmath>

#include "driver/tune/buffer.h"
#include "rules/spec/expression.h"

namespace kninja {
namespace {

/// A sample is about this long, so that the clock, or a GPU's events and launch, are a small part
/// of it.
constexpr double kCpuSampleSeconds = 0.00025;
constexpr double kGpuSampleSeconds = 0.0005;
constexpr int kMostRounds = 40;
constexpr int kSettlingRounds = 8;
constexpr size_t kFinalists = 8;
/// Each survivor gets about this much time, and at least three samples.
constexpr double kSecondsEach = 0.25;

/// How many times the best time a candidate may take, and still be timed again after this round.
/// Noise only ever adds time, so the more samples there are, the surer the best of them is.
double allowed_ratio(int round) {
  return round < 2 ? 4 : round < 3 ? 2 : round < 6 ? 1.5 : round < 12 ? 1.25 : 1.1;
}

class Referee {
 public:
  explicit Referee(const Trial& trial)
      : trial_(trial), out_(::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)) {
    ::dup2(STDERR_FILENO, STDOUT_FILENO);
    instance_ = this;
  }

  [[noreturn]] void run() {
    say("process " + std::to_string(::getpid()));
    if (Error error = run_all()) give_up(llvm::toString(std::move(error)));
    say("done");
    end();
  }

 private:
  struct Runner {
    size_t index;
    void* entry;
    int64_t calls = 1;  ///< In a sample.
    double best = INFINITY;
  };

  void say(std::string line) const {
    std::ranges::replace(line, '\n', ' ');
    line += '\n';
    std::ignore = ::write(out_, line.data(), line.size());
  }

  /// A candidate may have left the heap in any state, so no destructor runs.
  [[noreturn]] static void end() {
    std::fflush(nullptr);
    ::_exit(0);
  }

  [[noreturn]] static void give_up(const std::string& reason) {
    instance_->say("fault " + reason);
    end();
  }

  static int64_t value_named(const char* name) {
    const Referee& self = *instance_;
    for (const auto& [size, value] : self.trial_.shape) {
      if (size == name) return value;
    }
    for (const auto& [macro, value] : self.macros_) {
      if (macro == name) return value;
    }
    give_up(cat("kninja_value() knows no number called ", in_quotes(name)));
  }

  static void* new_buffer(int type, size_t count, int is_output) {
    Referee& self = *instance_;
    if (self.is_set_up_) give_up("only kninja_setup() can make buffers");
    Expected<Buffer> buffer =
        Buffer::create(*self.link_, type, count, is_output != 0, self.random_);
    if (!buffer) give_up(llvm::toString(buffer.takeError()));
    return self.buffers_.emplace_back(std::move(*buffer)).data();
  }

  Expected<void*> symbol(const std::string& name) const {
    if (void* address = ::dlsym(library_, name.c_str())) return address;
    return failure(name == "kninja_link" ? "it does not include <kninja_harness.h>"
                                         : cat("it does not define ", name, "()"));
  }

  Error set_up() {
    KNINJA_ASSIGN(void* link, symbol("kninja_link"));
    KNINJA_ASSIGN(void* setup, symbol("kninja_setup"));
    KNINJA_ASSIGN(void* reference, symbol("kninja_reference"));
    KNINJA_ASSIGN(void* run, symbol("kninja_run"));
    run_ = reinterpret_cast<void (*)(void*)>(run);
    link_ = static_cast<KninjaLink*>(link);
    link_->value = value_named;
    link_->buffer = new_buffer;
    link_->fail = [](const char* reason) { give_up(reason); };
    reinterpret_cast<void (*)()>(setup)();
    is_set_up_ = true;
    for (Buffer& buffer : buffers_) KNINJA_TRY(buffer.keep_as_start());
    reinterpret_cast<void (*)()>(reference)();
    bool wrote = false;
    for (Buffer& buffer : buffers_) {
      KNINJA_ASSIGN(const bool changed, buffer.is_output() ? buffer.keep_as_expected() : false);
      wrote |= changed;
    }
    if (!wrote)
      return failure(
          "kninja_reference() changed no buffer that kninja_output() made, so nothing can be "
          "checked");
    KNINJA_ASSIGN(const Buffer::Difference difference, first_difference());
    return difference.text.empty() ? Error::success()
                                   : failure("in kninja_reference(), " + difference.text);
  }

  Expected<Buffer::Difference> first_difference() const {
    std::array<int, 2> seen{};
    for (const Buffer& buffer : buffers_) {
      const int number = ++seen.at(buffer.is_output() ? 1 : 0);
      KNINJA_ASSIGN(Buffer::Difference difference, buffer.compare(trial_.tolerance));
      if (difference.text.empty()) continue;
      difference.text.insert(
          0, cat(buffer.is_output() ? "output " : "input ", std::to_string(number)));
      return difference;
    }
    return Buffer::Difference{};
  }

  void begin(const Runner& runner) {
    say(cat("begin ", std::to_string(runner.index)));
    macros_.clear();
    for (const Macro& macro : trial_.contenders[runner.index].variant) {
      if (const Value value = Value::from_spelling(macro.value); value.type == Value::Type::Integer)
        macros_.emplace_back(macro.name, value.integer);
    }
  }

  /// Seconds for one call.
  Expected<double> time(const Runner& runner, int64_t calls) const {
    double seconds = 0;
    if (link_->gpu_time != nullptr) {
      if (const char* error = link_->gpu_time(runner.entry, calls, &seconds)) return failure(error);
    } else {
      const auto start = std::chrono::steady_clock::now();
      for (int64_t i = 0; i < calls; ++i) run_(runner.entry);
      seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    }
    return std::max(seconds, 1e-9) / static_cast<double>(calls);
  }

  Error restore() const {
    for (const Buffer& buffer : buffers_) KNINJA_TRY(buffer.restore());
    return Error::success();
  }

  Expected<bool> check(const Runner& runner) {
    begin(runner);
    KNINJA_TRY(restore());
    KNINJA_TRY(time(runner, 1).takeError());
    KNINJA_ASSIGN(const Buffer::Difference difference, first_difference());
    say(cat(difference.text.empty() ? "right " : "wrong ", std::to_string(runner.index), " ",
            difference.text));
    // It may have written over anything.
    if (difference.is_outside) end();
    return difference.text.empty();
  }

  Error sample(Runner& runner) {
    begin(runner);
    const double length = link_->gpu_time != nullptr ? kGpuSampleSeconds : kCpuSampleSeconds;
    // Warms the caches after another candidate, which matters only where a call is short.
    if (runner.best < 10 * length) KNINJA_TRY(time(runner, 1).takeError());
    double seconds = 0;
    while (true) {
      KNINJA_ASSIGN(seconds, time(runner, runner.calls));
      if (2 * seconds * static_cast<double>(runner.calls) >= length) break;
      runner.calls = std::min(static_cast<int64_t>(length / seconds) + 1, 100 * runner.calls);
    }
    runner.best = std::min(runner.best, seconds);
    say(cat("sample ", std::to_string(runner.index), formatted(" %.9g", seconds)));
    return Error::success();
  }

  /// Candidates take turns, so that a slow spell of the machine falls on all alike.
  Error race(std::vector<Runner> runners) {
    KNINJA_TRY(restore());
    double best = trial_.best_known > 0 ? trial_.best_known : INFINITY;
    for (int round = 1; round <= kMostRounds && (round <= 3 || (round - 1) * best < kSecondsEach);
         ++round) {
      for (Runner& runner : runners) {
        KNINJA_TRY(sample(runner));
        best = std::min(best, runner.best);
      }
      std::erase_if(
          runners, [&](const Runner& runner) { return runner.best > best * allowed_ratio(round); });
      // By now those that are left are near ties, and more samples go to the likeliest.
      if (round >= kSettlingRounds) {
        std::ranges::stable_sort(runners, {}, &Runner::best);
        runners.resize(std::min(runners.size(), kFinalists));
      }
    }
    // One that keeps state between calls may be right only the first time.
    for (const Runner& runner : runners) KNINJA_TRY(check(runner).takeError());
    return Error::success();
  }

  Error run_all() {
    // A function that is defined nowhere then fails only the candidates that call it.
    library_ = ::dlopen(trial_.library.c_str(), RTLD_LAZY | RTLD_LOCAL);
    if (library_ == nullptr) return failure(replace_all(::dlerror(), trial_.library + ": ", ""));
    say("loaded");
    KNINJA_TRY(set_up());
    say("ready");
    std::vector<Runner> runners;
    for (size_t i = 0; i < trial_.contenders.size(); ++i) {
      const Contender& contender = trial_.contenders[i];
      KNINJA_ASSIGN(void* entry, symbol(contender.symbol));
      KNINJA_ASSIGN(const bool right, contender.is_checked ? true : check({i, entry}));
      if (right) runners.push_back({i, entry});
    }
    return race(std::move(runners));
  }

  /// The harness calls back with no context.
  static inline Referee* instance_ = nullptr;  // NOLINT(readability-identifier-naming)

  const Trial& trial_;
  int out_;
  void* library_ = nullptr;
  KninjaLink* link_ = nullptr;
  void (*run_)(void*) = nullptr;
  bool is_set_up_ = false;
  std::mt19937_64 random_{1};
  std::vector<Buffer> buffers_;
  std::vector<std::pair<std::string, int64_t>> macros_;
};

}  // namespace

void run_trial(const Trial& trial) {
  const rlimit no_core{0, 0};
  ::setrlimit(RLIMIT_CORE, &no_core);
  Referee(trial).run();
}

}  // namespace kninja

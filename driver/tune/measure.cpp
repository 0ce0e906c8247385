#include "driver/tune/measure.h"

#include <charconv>
#include <cstring>

#include "driver/job/job.h"

namespace kninja {
namespace {

/// What one child process said, and how it ended.
struct Attempt {
  pid_t process = 0;
  bool loaded = false;
  bool ready = false;
  bool done = false;
  bool hung = false;
  std::optional<size_t> running;
  bool had_company = false;  ///< Whether another candidate ran before `running` did.
  std::vector<size_t> right;
  std::map<size_t, std::string> wrong;
  std::map<size_t, std::vector<double>> samples;
  std::string fault;
  std::string output;

  void read_line(llvm::StringRef line, size_t count) {
    const auto [word, rest] = line.split(' ');
    if (word == "process") rest.getAsInteger(10, process);
    loaded |= word == "loaded";
    ready |= word == "ready";
    done |= word == "done";
    if (word == "fault") fault = rest.str();
    const auto [number, text] = rest.split(' ');
    size_t index = 0;
    if (number.getAsInteger(10, index) || index >= count) return;
    if (word == "begin") {
      had_company |= running && *running != index;
      running = index;
    }
    if (word == "right") right.push_back(index);
    if (word == "wrong") wrong[index] = text.str();
    if (word == "sample") std::from_chars(text.begin(), text.end(), samples[index].emplace_back());
  }
};

/// Tells a set-up that is slow from one that is blocked, by the CPU time that it uses.
class IdleWatch {
 public:
  double idle_seconds(pid_t process) {
    constexpr double kLeastWork = 0.01;
    const auto present = std::chrono::steady_clock::now();
    clockid_t clock{};
    timespec time{};
    const bool is_known = process != 0 && ::clock_getcpuclockid(process, &clock) == 0 &&
                          ::clock_gettime(clock, &time) == 0;
    const double used = static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
    if (!is_known || used >= used_ + kLeastWork) {
      used_ = used;
      worked_ = present;
    }
    return std::chrono::duration<double>(present - worked_).count();
  }

 private:
  double used_ = 0;
  std::chrono::steady_clock::time_point worked_ = std::chrono::steady_clock::now();
};

std::string describe_end(const ProcessResult& run) {
  constexpr size_t kLongest = 200;
  const std::vector<std::string_view> lines = split(run.err, "\n");
  return cat(
      run.signal != 0 ? ::strsignal(run.signal)
                      : "it exited with status " + std::to_string(run.status),
      lines.empty() ? "" : cat(", after: ", llvm::StringRef(lines.back()).take_back(kLongest)));
}

Expected<Attempt> run_attempt(const Trial& trial, const TrialHost& host) {
  // A reference is often far slower than any candidate.
  constexpr double kLimitsForSetUp = 60;
  KNINJA_TRY(write_work_file(host.file, trial));
  Attempt attempt;
  std::atomic<bool> stop = false;
  bool cancelled = false;
  std::string unread;
  auto heard = std::chrono::steady_clock::now();
  IdleWatch watch;
  const double longest_idle = std::max(2 * host.time_limit, 5.0);
  const auto time_limit = [&] { return host.time_limit * (attempt.ready ? 1 : kLimitsForSetUp); };
  Process command = host.command;
  append(command.argv, {"trial", host.file});
  command.stop = &stop;
  command.on_output = [&](std::string_view piece) {
    const auto present = std::chrono::steady_clock::now();
    if (!piece.empty()) heard = present;
    unread += piece;
    const size_t end = unread.rfind('\n') + 1;
    for (const std::string_view line : split(std::string_view(unread).substr(0, end), "\n"))
      attempt.read_line(line, trial.contenders.size());
    unread.erase(0, end);
    attempt.hung |= std::chrono::duration<double>(present - heard).count() > time_limit();
    if (!attempt.ready && watch.idle_seconds(attempt.process) > longest_idle) {
      attempt.hung = true;
      attempt.fault =
          formatted("its set-up was blocked for %g s, past its time limit", longest_idle);
    }
    cancelled = cancelled || host.is_cancelled();
    stop = attempt.hung || cancelled;
  };
  KNINJA_ASSIGN(const ProcessResult run, run_process(command));
  if (cancelled) return failure("the tuning was cancelled");
  if (attempt.fault.empty())
    attempt.fault = attempt.hung ? formatted("it ran past the time limit of %g s", time_limit())
                                 : describe_end(run);
  attempt.output = run.err;
  return attempt;
}

Measurement summary_of(std::vector<double> samples) {
  std::ranges::sort(samples);
  return {.seconds = samples[0],
          .spread = samples[samples.size() / 2] / samples[0] - 1,
          .samples = static_cast<uint32_t>(samples.size())};
}

class Measurer {
 public:
  Measurer(const Trial& trial, const TrialHost& host)
      : trial_(trial), host_(host), results_(trial.contenders.size()) {}

  Expected<Measured> run() {
    std::vector<size_t> left = all_indices(results_.size());
    do {
      KNINJA_ASSIGN(const Attempt attempt, attempt_on(left));
      if (!attempt.loaded) return Measured{attempt.fault};
      // With no candidates, the question was only whether the library loads.
      if (left.empty()) break;
      if (!attempt.done && !attempt.running)
        return failure(cat(attempt.fault, "\n", trim(attempt.output)));
      KNINJA_TRY(judge(attempt, left));
      std::erase_if(left, [&](size_t index) { return results_[index].has_value(); });
    } while (!left.empty());
    Measured measured;
    for (std::optional<Measurement>& result : results_)
      measured.measurements.push_back(std::move(*result));
    return measured;
  }

 private:
  Expected<Attempt> attempt_on(const std::vector<size_t>& indices) const {
    Trial part{trial_.library, trial_.shape, {}, trial_.tolerance, trial_.best_known};
    for (const size_t index : indices) part.contenders.push_back(trial_.contenders[index]);
    return run_attempt(part, host_);
  }

  Error judge(const Attempt& attempt, const std::vector<size_t>& indices) {
    for (const size_t i : attempt.right) trial_.contenders[indices[i]].is_checked = true;
    for (const auto& [i, reason] : attempt.wrong)
      results_[indices[i]] = {.verdict = Verdict::Wrong, .detail = reason};
    if (attempt.done) {
      for (const auto& [i, samples] : attempt.samples) {
        if (!results_[indices[i]]) results_[indices[i]] = summary_of(samples);
      }
      return Error::success();
    }
    const size_t suspect = indices[*attempt.running];
    if (results_[suspect]) return Error::success();
    if (attempt.hung) {
      results_[suspect] = {
          .verdict = Verdict::Hung, .seconds = host_.time_limit, .detail = attempt.fault};
    } else if (!attempt.had_company) {
      results_[suspect] = {.verdict = Verdict::Crashed, .detail = attempt.fault};
    } else {
      // Another may have done the damage, so it is judged by itself.
      trial_.contenders[suspect].is_checked = false;
      KNINJA_ASSIGN(const Attempt alone, attempt_on({suspect}));
      return alone.running ? judge(alone, {suspect}) : failure(alone.fault);
    }
    return Error::success();
  }

  Trial trial_;
  const TrialHost& host_;
  std::vector<std::optional<Measurement>> results_;
};

}  // namespace

Expected<Measured> measure(const Trial& trial, const TrialHost& host) {
  return Measurer(trial, host).run();
}

}  // namespace kninja

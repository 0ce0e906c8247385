#include "driver/compile/launcher.h"

#include "driver/base/variables.h"
#include "rules/compile/launch.h"
#include "rules/spec/span_error.h"

namespace kninja {
namespace {

constexpr uint64_t kMostLaunched = 4096;

Environment launcher_environment(const JobContext& context, const Environment& environment) {
  Environment chosen = context.tool_environment;
  for (const auto& [name, value] : environment) {
    if (starts_with_any(name, {"DISTCC_", "ICECC", "SCCACHE_", "CCACHE_", "AWS_", "XDG_", "SSH_",
                               "USE_SCHEDULER"}) ||
        name == "USER")
      chosen[name] = value;
  }
  return chosen;
}

/// Only distcc can be asked. The others queue what their workers cannot take yet.
uint64_t launcher_capacity(const JobContext& context, const Environment& environment) {
  constexpr uint64_t kJobsForEachHere = 4;
  constexpr double kTimeout = 10;
  if (file_name(context.launcher[0]) != "distcc") return kJobsForEachHere * context.local_jobs;
  const std::optional<ProcessResult> run =
      value_of(run_process({{context.launcher[0], "-j"},
                            context.root,
                            launcher_environment(context, environment),
                            kTimeout}));
  return run && run->ok() ? std::strtoul(run->out.c_str(), nullptr, 10) : 0;
}

}  // namespace

Error add_launcher(const Environment& environment, JobContext& context) {
  Strings words = split_words(variable(environment, "KNINJA_LAUNCHER"));
  if (words.empty()) return Error::success();
  const std::optional<std::string> program =
      find_program(words[0], variable(context.tool_environment, "PATH"));
  if (!program)
    return usage_error(
        cat("KNINJA_LAUNCHER is ", in_quotes(words[0]), ", which is not a program on PATH"));
  words[0] = *program;
  context.launcher = std::move(words);
  KNINJA_ASSIGN(uint64_t capacity,
                whole_number(environment, "KNINJA_LAUNCHER_JOBS", kMostLaunched));
  if (capacity == 0) capacity = launcher_capacity(context, environment);
  context.jobs = std::clamp<uint64_t>(capacity, context.local_jobs, kMostLaunched);
  return Error::success();
}

bool uses_launcher(const CompileJob& job) {
  // An object from preprocessed text need not have the same bytes.
  return !job.context.launcher.empty() && job.mode == CompileMode::Shared &&
         can_compile_elsewhere(job.setup);
}

std::string launched_suffix(const CompileJob& job) {
  // sccache passes on only what is named as a source.
  if (file_name(job.context.launcher[0]) == "sccache")
    return std::string(language_suffix(job.setup.language));
  return job.setup.language == Language::C ? ".i" : ".ii";
}

Expected<ProcessResult> launch(const JobContext& context, const Strings& compile,
                               const std::string& scratch) {
  Process command{context.launcher, context.root,
                  launcher_environment(context, current_environment()),
                  static_cast<double>(context.time_limit_ms) / 1000};
  append(command.argv, compile);
  // Not the scratch folder for TMPDIR, which would vanish under a server that this starts.
  command.environment["TMPDIR"] = parent_path(scratch);
  return run_process(command);
}

std::string launcher_warning(const JobContext& context, const ProcessResult& run,
                             const std::string& mark, const std::string& expected) {
  const auto version = [](const std::string& text) { return text.substr(0, text.find('\n')); };
  const std::string problem = !run.ok() || mark.empty()
                                  ? "failed to reach its workers, or they failed"
                              : version(mark) != version(expected)
                                  ? cat("used another compiler, ", in_quotes(version(mark)))
                                  : "used a compiler with other options or defaults";
  return cat("kninja: warning: ", file_name(context.launcher[0]), " ", problem,
             ", so kernels were compiled here\n");
}

}  // namespace kninja

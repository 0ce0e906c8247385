#include "driver/generate/generator.h"

#include <sys/wait.h>

#include <climits>
#include <csignal>

#include "driver/base/scratch.h"
#include "driver/compile/compile_job.h"
#include "driver/compile/recorder.h"
#include "driver/job/failure_summary.h"
#include "driver/schedule/slots.h"
#include "rules/embedded/embedded.h"
#include "rules/generate/generator.h"
#include "rules/generate/python_job.h"

namespace kninja {
namespace {

using Actions = std::vector<const KernelAction*>;

/// What one kernel's generator did.
struct Generated {
  const KernelAction* action;
  std::string folder;
  ProcessResult run;
  int64_t nanoseconds = 0;
};

class GeneratorRun {
 public:
  GeneratorRun(const CompileJob& job, const OuterBuild& outer, const Scratch& scratch,
               JobResult& result)
      : job_(job),
        outer_(outer),
        store_(job.context.store),
        slots_(job.context, outer),
        scratch_(scratch.path()),
        result_(result) {}

  Error run_python(const Actions& actions, bool with_all_memory) {
    KNINJA_ASSIGN(
        std::optional<Slot> slot,
        slots_.acquire(with_all_memory ? Slots::kAllMemory : actions[0]->expected_memory));
    const int64_t begin = now();
    const Observer unused(job_.context.root);
    const std::string folder = cat(scratch_, "/", std::to_string(runs_++));
    KNINJA_TRY(write_python_job(actions, folder));
    KNINJA_ASSIGN(const ProcessResult worker,
                  run(python_job_command(job_.setup, folder), actions.size() * 2 + 1));
    note_event(actions, begin);

    const int64_t share = (now() - begin) / std::ssize(actions);
    Actions killed;
    std::map<std::string, Observer> observers;
    for (size_t i = 0; i < actions.size(); ++i) {
      Generated generated{actions[i], cat(folder, "/", std::to_string(i)), {}, share};
      generated.run = outcome_in(generated.folder, worker);
      if (ran_out_of_memory(generated.run) && !with_all_memory) {
        killed.push_back(actions[i]);
      } else if (!generated.run.ok()) {
        const std::string kept = kept_folder(*actions[i]);
        KNINJA_TRY(write_python_job({actions[i]}, kept));
        fail(generated, cat(shell_join(python_job_command(job_.setup, kept)), "; cat ",
                            shell_quote(kept + "/0/log")));
      } else {
        // A variant's report leaves out what those of the same source before it have listed.
        Observer& observer = observers.try_emplace(actions[i]->kernel.source, unused).first->second;
        KNINJA_TRY(observe_python(generated.folder, observer));
        KNINJA_TRY(finish(generated, observer));
      }
    }
    slot.reset();
    for (const KernelAction* action : killed) KNINJA_TRY(run_python({action}, true));
    return Error::success();
  }

  /// The actions have one source.
  Error run_cpp(const Actions& actions) {
    Observer observer(job_.context.root);
    std::string object;
    if (!actions[0]->is_support) {
      KNINJA_ASSIGN(object, compile_generator(actions[0]->kernel, observer));
      if (object.empty()) return Error::success();
    }
    KNINJA_ASSIGN(const Slot slot, slots_.acquire(actions[0]->expected_memory));
    const int64_t begin = now();
    const std::string program = scratch_ + "/generator";
    KNINJA_TRY(write_file(program + ".cpp", embedded_text(rules().cpp_main)));
    KNINJA_ASSIGN(const ProcessResult link,
                  run(generator_link_command(job_.setup, program + ".cpp", object, program)));
    if (!link.ok()) {
      result_.failures.push_back(
          {cat(actions[0]->kernel.source, ": ", summarize_failure(link, "linker", 0)),
           link.out + link.err});
      return Error::success();
    }
    for (const KernelAction* action : actions) {
      Generated generated{action, cat(scratch_, "/", std::to_string(runs_++)), {}, -now()};
      KNINJA_TRY(make_directories(generated.folder));
      KNINJA_ASSIGN(const Strings arguments, rules().arguments(job_.setup, action->kernel));
      const auto command = [&](const std::string& path, const std::string& folder) {
        Strings argv = {path, "-o", folder};
        append(argv, arguments);
        return argv;
      };
      for (const Macro& param : action->kernel.params) {
        if (param.value.size() <= NAME_MAX || contains(param.value, "/"))
          observer.add(param.value, Input::Kind::Content);
      }
      KNINJA_ASSIGN(generated.run, run(command(program, generated.folder)));
      generated.nanoseconds += now();
      if (generated.run.ok()) {
        observer.look_again();
        KNINJA_TRY(finish(generated, observer));
        continue;
      }
      const std::string kept = kept_folder(*action);
      KNINJA_ASSIGN(const std::string bytes, read_file(program));
      KNINJA_TRY(make_directories(kept));
      KNINJA_TRY(write_file(kept + "/generator", bytes, 0700));
      fail(generated, shell_join(command(kept + "/generator", kept)));
    }
    note_event(actions, begin);
    return Error::success();
  }

 private:
  Expected<ProcessResult> run(const Strings& argv, size_t steps = 1) const {
    Process command{argv, job_.context.root, job_.context.tool_environment,
                    time_limit() * static_cast<double>(steps)};
    command.environment["TMPDIR"] = scratch_;
    command.environment["PYTHONHASHSEED"] = "0";
    return run_process(command);
  }

  const GeneratorRules& rules() const { return generator_rules(job_.setup.language); }
  double time_limit() const { return static_cast<double>(job_.context.time_limit_ms) / 1000; }

  /// For what it takes to repeat a failure. It outlasts the build, until the next one.
  std::string kept_folder(const KernelAction& action) const {
    return cat(job_.context.build_dir, "/", kFailedFolder, "/", action.key.digest.short_hex());
  }

  void note_event(const Actions& actions, int64_t begin) {
    Strings names;
    for (const KernelAction* action : actions) names.push_back(action->kernel.name);
    result_.events.push_back(
        {"generate " + (names.size() == 1 ? names[0] : counted(names.size(), "kernel")),
         join(names, "\n"), begin, now()});
  }

  void fail(const Generated& generated, const std::string& command) {
    std::string output = generated.run.out + generated.run.err;
    take_usage_report(output);
    result_.failures.push_back(
        {cat(generated.action->kernel.name, ": ",
             summarize_failure(generated.run, "generator", job_.context.time_limit_ms)),
         output,
         shell_prefix(job_.context) + command,
         {generated.action->key}});
  }

  Error write_python_job(const Actions& actions, const std::string& folder) const {
    std::vector<const Kernel*> kernels;
    for (const KernelAction* action : actions) kernels.push_back(&action->kernel);
    KNINJA_ASSIGN(const auto files, python_job_files(job_.setup, kernels, time_limit()));
    KNINJA_TRY(make_directories(folder));
    for (const auto& [name, text] : files) KNINJA_TRY(write_file(join_path(folder, name), text));
    return Error::success();
  }

  /// A kernel that the worker never came to has the worker's own outcome.
  static ProcessResult outcome_in(const std::string& folder, ProcessResult worker) {
    const std::optional<std::string> text = read_if_present(folder + "/status");
    if (!text) {
      worker.status = std::max(worker.status, 1);
      return worker;
    }
    const int status = std::atoi(text->c_str());
    const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    return {signal == 0 ? WEXITSTATUS(status) : 0,
            signal,
            signal == SIGALRM,
            "",
            worker.err + read_if_present(folder + "/log").value_or(""),
            worker.peak_memory};
  }

  Error observe_python(const std::string& folder, Observer& observer) const {
    KNINJA_ASSIGN(const std::string report, read_file(folder + "/inputs.json"));
    KNINJA_ASSIGN(const PythonInputs inputs, parse_python_inputs(report));
    if (!inputs.refusal.empty()) observer.refuse({Cause::GeneratorRefuses, inputs.refusal});
    for (const std::string& path : inputs.paths) {
      if (!job_.declared.contains(join_path(job_.context.root, path)))
        observer.add(path, Input::Kind::Content);
    }
    observer.expect(inputs.found);
    return Error::success();
  }

  /// It is compiled and cached as a C++ kernel is, once for all variants and ISAs. Returns its
  /// object's path, or "" if it failed.
  Expected<std::string> compile_generator(const Kernel& kernel, Observer& observer) {
    CompileJob job{job_.context, generator_setup(job_.setup), job_.generator_parts, job_.declared};
    KernelAction& action = job.actions.emplace_back();
    action.kernel = {kernel.source, kernel.source, kernel.is_inline, "", "", kernel.defines, {},
                     kernel.text};
    action.key = make_key(job.setup_parts, action.kernel);
    action.history_name = make_key("the generator " + kernel.source);
    action.expected_memory = job_.actions[0].expected_memory;
    JobResult compiled;
    KNINJA_TRY(run_compile_job(job, outer_, compiled));
    const std::vector<KernelResult> kernels = std::exchange(compiled.kernels, {});
    for (Failure& failure : compiled.failures) failure.kernels.clear();
    result_.add(compiled);
    if (kernels.empty()) return "";
    warnings_ = kernels[0].record.diagnostics;
    const auto inputs = decode<Inputs>(store_.read_blob(kernels[0].record.inputs).value_or(""));
    if (!inputs) observer.refuse(Cause::GeneratorUncached);
    observer.add_all(inputs.value_or(Inputs()));
    return join_path(job_.context.build_dir, object_file(kernels[0].record.output));
  }

  Expected<ObjectFile> compile_glue(const Generated& generated, Record& record) const {
    const Kernel& kernel = generated.action->kernel;
    KNINJA_ASSIGN(const Glue glue,
                  rules().glue(kernel, {generated.folder, read_file, record.gpu_usages}));
    record.prototypes = glue.prototypes;
    const std::string source = generated.folder + "/glue.c";
    const std::string output = generated.folder + "/glue.o";
    KNINJA_TRY(write_file(source, glue.source));
    KNINJA_ASSIGN(const ProcessResult compile, run(glue_command(job_.setup, glue, source, output)));
    if (!compile.ok())
      return failure(cat("its entry could not be compiled: ",
                         summarize_failure(compile, "compiler", job_.context.time_limit_ms), "\n",
                         compile.err));
    KNINJA_ASSIGN(const std::string bytes, read_file(output));
    KNINJA_ASSIGN(ObjectFile object, ObjectFile::parse(bytes));
    record.exports = settle_glue(object, glue, kernel);
    return object;
  }

  Error finish(const Generated& generated, Observer& observer) {
    const int64_t begin = now();
    std::string said = generated.run.out + generated.run.err;
    Record record{.diagnostics = warnings_, .gpu_usages = take_usage_report(said)};
    if (!trim(said).empty()) record.diagnostics.push_back(cat(trim(said), "\n"));
    Expected<ObjectFile> object = compile_glue(generated, record);
    if (!object) {
      result_.failures.push_back(
          {cat(generated.action->kernel.name, ": ", llvm::toString(object.takeError())),
           said,
           "",
           {generated.action->key}});
      return Error::success();
    }
    Compiled compiled{object->serialize(),
                      {generated.action},
                      {std::move(record)},
                      generated.nanoseconds + now() - begin,
                      generated.run.peak_memory};
    KNINJA_ASSIGN(const JobResult recorded,
                  record_compiled(job_, store_, std::move(compiled), observer));
    result_.add(recorded);
    return Error::success();
  }

  const CompileJob& job_;
  const OuterBuild& outer_;
  Store store_;
  Slots slots_;
  std::string scratch_;
  JobResult& result_;
  Strings warnings_;  ///< From the compile of a C++ generator.
  size_t runs_ = 0;
};

}  // namespace

Error run_generators(const CompileJob& job, const std::vector<size_t>& indices,
                     const OuterBuild& outer, JobResult& result) {
  Actions actions;
  for (const size_t index : indices) actions.push_back(&job.actions[index]);
  KNINJA_ASSIGN(const Scratch scratch, Scratch::create(job.context.temp_dir));
  GeneratorRun run(job, outer, scratch, result);
  return is_python(job.setup.language) ? run.run_python(actions, false) : run.run_cpp(actions);
}

}  // namespace kninja

// The command line: parses it, runs one command, and turns errors into exit statuses.
#include <sys/prctl.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <csignal>

#include "driver/base/interrupt.h"
#include "driver/base/process.h"
#include "driver/cli/commands.h"
#include "driver/cli/package.h"
#include "driver/exec/messages.h"
#include "driver/exec/runner.h"

namespace kninja {
namespace {

constexpr int kFailed = 1;
constexpr int kBadUsage = 2;

/// The arguments of the commands that plan.
struct ProjectArguments {
  Strings inputs;
  std::string build_dir = "kninja-out";
  uint32_t jobs = 0;
  bool reproducible = false;
  std::string time_limit;
  Strings flags;

  void add_to(CLI::App& command) {
    command.add_option("inputs", inputs, "The manifest (default: kninja.yaml), or source files")
        ->type_name("FILE");
    command.add_option("-B,--build-dir", build_dir, "The build directory (default: kninja-out)")
        ->type_name("DIR");
    command
        .add_option("-j,--jobs", jobs, "Compilers to run at once (default: MAX_JOBS, or the cores)")
        ->check(CLI::Range(1, 4096).description(""))
        ->type_name("N");
    command.add_option("--flags", flags, "Flags for c, cpp, cuda or hip, before the manifest's")
        ->type_name("LANG=FLAGS")
        ->allow_extra_args(false);
    command.add_flag("--reproducible", reproducible,
                     "The same bytes whatever the cache holds and whatever -j is");
    command.add_option("--time-limit", time_limit, "Stop a compiler that runs longer")
        ->type_name("SECONDS");
  }

  Expected<Request> request() const {
    if (build_dir.empty()) return usage_error("-B needs the name of a folder");
    Request made{"kninja.yaml", {},          absolute_path("."), absolute_path(build_dir),
                 jobs,          reproducible};
    if (inputs.size() == 1 && !language_from_path(inputs[0])) {
      const bool is_folder = stamp_of(inputs[0]).value_or(Stamp()).is_directory();
      made.manifest = is_folder ? join_path(inputs[0], made.manifest) : inputs[0];
    } else if (!inputs.empty()) {
      made.manifest.clear();
      made.sources = inputs;
    }
    if (!time_limit.empty()) {
      KNINJA_ASSIGN(made.time_limit_ms, parse_time_limit("--time-limit", time_limit));
    }
    for (const std::string& item : flags) {
      const size_t equals = item.find('=');
      const std::optional<Language> language = language_from_name(item.substr(0, equals));
      if (!language || is_generator(*language) || equals == std::string::npos)
        return usage_error(
            cat("--flags is '", item, "'; write c=, cpp=, cuda= or hip= before the flags"));
      append(made.flags[*language], split_words(item.substr(equals + 1)));
    }
    return made;
  }
};

/// The commands of driver/cli/package.h.
struct PackageCommands {
  PackageArguments arguments;
  CLI::App* package;
  CLI::App* inspect;
  CLI::App* unpack;

  explicit PackageCommands(CLI::App& app)
      : package(app.add_subcommand("package", "Build reproducibly, and write one archive")),
        inspect(app.add_subcommand("inspect", "Show what a library or package holds and needs")),
        unpack(app.add_subcommand("unpack", "Verify a package, and put its files in a folder")) {
    package
        ->add_option("-o,--output", arguments.file,
                     "The archive (default: DIR/<library>.tar), or the folder for --sources")
        ->type_name("FILE");
    CLI::Option* sources =
        package->add_flag("--sources", arguments.sources, "Write a tree that CMake alone builds");
    package->add_option("--metadata", arguments.metadata, "Record this in the package")
        ->type_name("KEY=VALUE")
        ->allow_extra_args(false)
        ->excludes(sources);
    for (CLI::App* command : {inspect, unpack})
      command->add_option("file", arguments.file)->type_name("FILE")->required();
    unpack->add_option("dir", arguments.folder)->type_name("DIR")->required();
    unpack->add_flag("--force", arguments.force, "Even if this machine cannot run it");
  }
};

Expected<int> dispatch(const Invoker& invoker, int argc, char** argv) {
  CLI::App app("kninja builds kernels into libraries: in batches, with Ninja, cached by content.",
               "kninja");
  app.set_version_flag("--version", "kninja " KNINJA_VERSION);
  ProjectArguments project;
  BuildOutput output;
  std::string init_dir = ".";
  bool rebuild = false;

  CLI::App* build = app.add_subcommand("build", "Plan, then run Ninja on what is missing");
  CLI::App* gen = app.add_subcommand("gen", "Write DIR/build.ninja, for plain ninja");
  CLI::App* explain = app.add_subcommand("explain", "Say what would be compiled, and why");
  CLI::App* list = app.add_subcommand("list", "Print each library's name, kind and files");
  CLI::App* init = app.add_subcommand("init", "Write a starter manifest");
  CLI::App* doctor = app.add_subcommand("doctor", "List the toolchains found, and what to install");
  PackageCommands packages(app);
  CLI::App* cache = app.add_subcommand("cache", "Look after the cache")->require_subcommand(0, 1);
  CLI::App* stats = cache->add_subcommand("stats", "Show where it is and how full");
  CLI::App* gc = cache->add_subcommand(
      "gc", "Evict the least recently used entries until it is within its caps");
  CLI::App* verify = cache->add_subcommand("verify", "Check every entry, and remove the damaged");
  CLI::App* clear = cache->add_subcommand("clear", "Remove every entry");
  for (CLI::App* command : {build, gen, explain, list, verify, packages.package})
    project.add_to(*command);
  for (CLI::App* command : {build, stats, packages.inspect})
    command->add_flag("--json", output.json, "Print the outcome as JSON on standard output");
  build->add_option("--trace", output.trace, "Write a timeline for Perfetto")->type_name("FILE");
  init->add_option("dir", init_dir, "Where to write it (default: here)")->type_name("DIR");
  verify->add_flag("--rebuild", rebuild,
                   "Also compile the project's cached kernels again, and compare");
  app.require_subcommand(0, 1);

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);
    return usage_error(cat(error.what(), "\nsee: kninja --help"));
  }

  if (init->parsed()) return init_command(init_dir);
  if (doctor->parsed()) return doctor_command(invoker);
  if (stats->parsed()) return cache_stats_command(invoker, output.json);
  if (gc->parsed()) return cache_gc_command(invoker);
  if (clear->parsed()) return cache_clear_command(invoker);
  if (packages.inspect->parsed())
    return inspect_command(invoker, packages.arguments.file, output.json);
  if (packages.unpack->parsed()) return unpack_command(invoker, packages.arguments);
  KNINJA_ASSIGN(const Request request, project.request());
  if (packages.package->parsed()) return package_command(invoker, request, packages.arguments);
  if (verify->parsed())
    return cache_verify_command(invoker, rebuild ? std::optional(request) : std::nullopt);
  if (build->parsed()) return build_command(invoker, request, output);
  if (list->parsed()) return list_command(request);
  if (gen->parsed()) return gen_command(invoker, request);
  if (explain->parsed()) return explain_command(invoker, request);
  write_to_stderr(app.help());
  return kBadUsage;
}

/// `replan` and `run [--quiet] JOB` are for build.ninja alone, and are no part of the interface.
Expected<int> run_program(int argc, char** argv) {
  Invoker invoker{current_environment()};
  const std::string_view command = argc > 1 ? argv[1] : "";
  const OuterBuild outer =
      command == "run" ? OuterBuild::detect(invoker.environment) : OuterBuild();
  catch_interrupts();
  // Ninja gives each edge a process group of its own, which would outlive a Ninja that is killed.
  if (command == "run" || command == "replan") ::prctl(PR_SET_PDEATHSIG, SIGTERM);
  if (command == "run" && argc > 2) {
    KNINJA_ASSIGN(const bool succeeded, run_job(argv[argc - 1], outer, /*speak=*/argc == 3));
    return succeeded ? 0 : kFailed;
  }
  // If an upgrade has replaced the program since it started, the link's text says so.
  invoker.program = replace_all(link_target("/proc/self/exe") + "\n", " (deleted)\n", "\n");
  invoker.program.pop_back();
  invoker.terminal =
      ::isatty(STDERR_FILENO) != 0 && variable(invoker.environment, "TERM") != "dumb";
  return command == "replan" ? replan_command(invoker) : dispatch(invoker, argc, argv);
}

int report(Error error) {
  int status = kFailed;
  llvm::handleAllErrors(
      std::move(error),
      [&](const UsageError& usage) {
        status = kBadUsage;
        write_to_stderr(cat(usage.located() ? "" : "kninja: error: ", usage.message(), "\n"));
      },
      [](const llvm::ErrorInfoBase& other) {
        write_to_stderr(cat("kninja: error: ", other.message(), "\n"));
      });
  return status;
}

}  // namespace
}  // namespace kninja

int main(int argc, char** argv) {
  llvm::Expected<int> status = kninja::run_program(argc, argv);
  if (const int signal = kninja::interrupt_signal(); signal != 0) {
    // Dying of the signal is what tells a shell or make to stop too.
    llvm::consumeError(status.takeError());
    std::signal(signal, SIG_DFL);
    std::raise(signal);
    return 128 + signal;
  }
  return status ? *status : kninja::report(status.takeError());
}

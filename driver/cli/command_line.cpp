// Parses the command line. CLI11 is slow to compile, so no other file has it.
#include <CLI/CLI.hpp>

#include "driver/base/variables.h"
#include "driver/cli/calls.h"
#include "driver/cli/cmake.h"
#include "driver/cli/help.h"
#include "driver/cli/package.h"
#include "driver/cli/tune.h"
#include "driver/database/database.h"
#include "driver/job/messages.h"

namespace kninja {
namespace {

/// The arguments of the commands that plan.
struct ProjectArguments {
  Strings inputs;
  std::string build_dir = "kninja-out";
  uint32_t jobs = 0;
  bool reproducible = false;
  std::string time_limit;
  Strings flags;
  std::string shard;
  std::string config;
  Strings variables;
  Strings libraries;
  bool keeps_going = false;
  std::string cmake_database;

  void add_to(CLI::App& command) {
    command
        .add_option("inputs", inputs,
                    command.get_name() == "export"
                        ? "A manifest or source files (default: the whole cache)"
                    : is_one_of(command.get_name(), {"build", "explain"})
                        ? "The manifest (default: kninja.yaml), sources, or compile_commands.json"
                        : "The manifest (default: kninja.yaml), or source files")
        ->type_name("FILE");
    command.add_option("-B,--build-dir", build_dir, "The build directory (default: kninja-out)")
        ->type_name("DIR");
    command
        .add_option("--config", config, "One of the manifest's configurations, or debug or release")
        ->type_name("NAME");
    command.add_option("-D,--variable", variables, "Set one of the manifest's variables")
        ->type_name("NAME=VALUE")
        ->allow_extra_args(false);
    command.add_option("--flags", flags, "Flags for c, cpp, cuda or hip, before the manifest's")
        ->type_name("LANG=FLAGS")
        ->allow_extra_args(false);
    command.add_option("--cmake", cmake_database)->group("");
    if (command.get_name() == "list") return;
    if (command.get_name() != "gen")
      command.add_option("--library", libraries, "Only this library, and those that it links")
          ->type_name("NAME")
          ->allow_extra_args(false);
    command
        .add_option("-j,--jobs", jobs, "Compilers to run at once (default: MAX_JOBS, or the cores)")
        ->check(CLI::Range(1, 4096).description(""))
        ->type_name("N");
    if (command.get_name() != "tune")
      command.add_flag("--reproducible", reproducible,
                       "The same bytes whatever the cache holds and whatever -j is");
    command.add_option("--time-limit", time_limit, "Stop a compiler that runs longer")
        ->type_name("SECONDS");
  }

  Expected<Request> request() const {
    if (build_dir.empty()) return usage_error("-B needs the name of a folder");
    Request made{"kninja.yaml", {},          absolute_path("."), absolute_path(build_dir),
                 jobs,          reproducible};
    made.keeps_going = keeps_going;
    made.choices = {config, {}, libraries, !cmake_database.empty()};
    for (const std::string& item : variables) {
      const size_t equals = item.find('=');
      if (equals == std::string::npos)
        return usage_error(cat("-D is '", item, "'; write NAME=VALUE"));
      made.choices.variables[item.substr(0, equals)] = item.substr(equals + 1);
    }
    if (inputs.size() == 1 && !language_from_path(inputs[0])) {
      const bool is_folder = stamp_of(inputs[0]).value_or(Stamp()).is_directory();
      made.manifest = is_folder ? join_path(inputs[0], made.manifest) : inputs[0];
    } else if (!inputs.empty()) {
      made.manifest.clear();
      made.sources = inputs;
      if (!config.empty() || !variables.empty() || !libraries.empty())
        return usage_error("--config, -D and --library are for a manifest, not for source files");
    }
    if (!time_limit.empty()) {
      KNINJA_ASSIGN(made.time_limit_ms, parse_time_limit("--time-limit", time_limit));
    }
    if (!shard.empty()) {
      const auto [index, count] = llvm::StringRef(shard).split('/');
      if (index.trim().getAsInteger(10, made.shard) || count.trim().getAsInteger(10, made.shards) ||
          made.shard < 1 || made.shard > made.shards || made.shards > 4096)
        return usage_error(
            cat("--shard is '", shard, "'; write I/N, with I from 1 to N, and N at most 4096"));
      --made.shard;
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
  std::string prefix = "/usr/local";
  CLI::App* install;
  CLI::App* package;
  CLI::App* inspect;
  CLI::App* unpack;

  explicit PackageCommands(CLI::App& app)
      : install(app.add_subcommand("install", "Build, and copy libraries and headers to a prefix")),
        package(app.add_subcommand("package", "Build reproducibly, and write one archive")),
        inspect(app.add_subcommand("inspect", "Show what a library or package holds and needs")),
        unpack(app.add_subcommand("unpack", "Verify a package, and put its files in a folder")) {
    install->add_option("--prefix", prefix, "Where to install (default: /usr/local)")
        ->type_name("DIR");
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

/// The commands of driver/cli/tune.h.
struct TuneCommands {
  TuneArguments arguments;
  CLI::App* tune;
  CLI::App* timings;
  CLI::App* save;
  CLI::App* load;
  CLI::App* clear;

  explicit TuneCommands(CLI::App& app)
      : tune(app.add_subcommand("tune", "Find the fastest variant for each shape")),
        timings(
            app.add_subcommand("timings", "Look after tuning results")->require_subcommand(0, 1)),
        save(timings->add_subcommand("export", "Write them all as JSON, or for Inductor")),
        load(timings->add_subcommand("import", "Add those of a JSON file, or of Inductor's cache")),
        clear(timings->add_subcommand("clear", "Remove them all")) {
    tune->add_option("--search", arguments.search,
                     "exhaustive or descent (default: the manifest's)")
        ->check(CLI::IsMember({"exhaustive", "descent"}).description(""))
        ->type_name("WAY");
    tune->add_flag("--force", arguments.force, "Measure again, whatever is stored");
    tune->add_option("--report", arguments.report, "Write an HTML report with plots")
        ->type_name("FILE");
    tune->add_option("--export", arguments.file, "Write the project's timings as JSON, to commit")
        ->type_name("FILE");
    for (CLI::App* command : {save, load})
      command->add_option("path", arguments.file)->type_name("PATH")->required();
    save->add_flag("--inductor", arguments.for_inductor, "PATH is Inductor's cache folder");
  }
};

struct CacheCommands {
  bool rebuild = false;
  std::string file;
  std::string use_log;
  CLI::App* cache;
  CLI::App* stats;
  CLI::App* gc;
  CLI::App* verify;
  CLI::App* clear;
  CLI::App* save;
  CLI::App* load;

  explicit CacheCommands(CLI::App& app)
      : cache(app.add_subcommand("cache", "Look after the cache")->require_subcommand(0, 1)),
        stats(cache->add_subcommand("stats", "Show where it is and how full")),
        gc(cache->add_subcommand(
            "gc", "Evict the least recently used files until it is within its caps")),
        verify(cache->add_subcommand("verify", "Check every file, and remove the damaged")),
        clear(cache->add_subcommand("clear", "Remove all but tuning results")),
        save(cache->add_subcommand("export",
                                   "Write a bundle: all of it, or what a project or a run uses")),
        load(cache->add_subcommand("import", "Verify a bundle, and merge it")) {
    verify->add_flag("--rebuild", rebuild,
                     "Also compile the project's cached kernels again, and compare");
    for (CLI::App* command : {save, load})
      command->add_option("bundle", file)->type_name("BUNDLE")->required();
    save->add_option("--used", use_log, "Only what a run with KNINJA_USE_LOG=FILE used")
        ->type_name("FILE");
  }
};

/// Cuts off the words that `wrap` and `explain` take as they are, which CLI11 would not leave so.
/// Nothing if there is no place for them.
std::optional<Strings> take_trailing_command(int& argc, char** argv) {
  const std::string_view command = argc > 1 ? argv[1] : "";
  for (int i = 2; i < argc && is_one_of(command, {"wrap", "explain"}); ++i) {
    const std::string_view word = argv[i];
    if (is_one_of(word, {"--report", "--trace"})) {
      ++i;
    } else if (word == "--" || (command == "wrap" && !word.starts_with('-'))) {
      Strings words(argv + i + (word == "--" ? 1 : 0), argv + argc);
      argc = i;
      return words;
    }
  }
  return std::nullopt;
}

Expected<int> database_command(const Invoker& invoker, const CLI::App& command,
                               const Request& request, const BuildOutput& output) {
  if (!is_one_of(command.get_name(), {"build", "explain"})) {
    return usage_error(cat("'", request.manifest,
                           "' is a compilation database, which only build and explain take"));
  }
  for (const char* name : {"--flags", "--reproducible", "--shard", "--time-limit", "--config",
                           "--variable", "--library"}) {
    const CLI::Option* option = command.get_option_no_throw(name);
    if (option != nullptr && option->count() > 0)
      return usage_error(cat(name, " is for a manifest, not a compilation database"));
  }
  return command.get_name() == "build" ? build_database_command(invoker, request, output)
                                       : explain_database_command(invoker, request.manifest);
}

/// Gives each command its examples, and lists what may follow it.
void describe(CLI::App& command, const std::string& path, Completions& completions) {
  command.footer(examples_of(path));
  for (const CLI::Option* option : command.get_options()) {
    if (option->get_group().empty()) continue;
    for (const std::string& name : option->get_lnames()) completions[path].push_back("--" + name);
  }
  for (CLI::App* inner : command.get_subcommands([](const CLI::App*) { return true; })) {
    completions[path].push_back(inner->get_name());
    describe(*inner, cat(path, " ", inner->get_name()), completions);
  }
}

}  // namespace

Expected<int> run_command_line(const Invoker& invoker, int argc, char** argv) {
  CLI::App app("kninja builds kernels into libraries: in batches, with Ninja, cached by content.",
               "kninja");
  app.set_version_flag("--version", "kninja " KNINJA_VERSION);
  ProjectArguments project;
  BuildOutput output;
  std::string init_dir = ".";
  std::string shell;
  WrapArguments wrapping;

  CLI::App* build = app.add_subcommand("build", "Plan, then run Ninja on what is missing");
  CLI::App* wrap = app.add_subcommand("wrap", "Run any build with its compilers behind kninja");
  CLI::App* gen = app.add_subcommand("gen", "Write DIR/build.ninja, for plain ninja");
  CLI::App* explain = app.add_subcommand("explain", "Say what would be compiled, and why");
  CLI::App* list = app.add_subcommand("list", "Print each library's name, kind and files");
  CLI::App* clean = app.add_subcommand("clean", "Remove what was built in DIR; the cache stays");
  CLI::App* init = app.add_subcommand("init", "Write a starter manifest");
  CLI::App* doctor = app.add_subcommand("doctor", "List the toolchains found, and what to install");
  TuneCommands tuning(app);
  PackageCommands packages(app);
  CacheCommands cache(app);
  CLI::App* completion = app.add_subcommand("completion", "Print a script that completes commands");
  for (CLI::App* command : {build, gen, explain, list, tuning.tune, cache.verify, cache.save,
                            packages.package, packages.install})
    project.add_to(*command);
  cache.verify->get_option("inputs")->needs("--rebuild");
  for (CLI::App* command : {build, tuning.tune, cache.stats, packages.inspect})
    command->add_flag("--json", output.json, "Print the outcome as JSON on standard output");
  clean
      ->add_option("-B,--build-dir", project.build_dir, "The build directory (default: kninja-out)")
      ->type_name("DIR");
  clean->add_option("inputs", project.inputs)->group("");
  build->add_flag("-k,--keep-going", project.keeps_going,
                  "After an error, build all else that can be");
  build->add_option("--trace", output.trace, "Write a timeline for Perfetto")->type_name("FILE");
  build->add_option("--shard", project.shard, "Compile the Ith of N shares, and link nothing")
      ->type_name("I/N");
  wrap->add_option("command", wrapping.command, "The build's command, after --")->type_name("WORD");
  wrap->add_option("--report", wrapping.report, "Write the summary as JSON")->type_name("FILE");
  wrap->add_option("--trace", wrapping.trace, "Write a timeline for Perfetto")->type_name("FILE");
  wrap->add_flag("--map-paths", wrapping.maps_paths,
                 "Keep this folder's path out of objects, so that they hit in any folder");
  wrap->add_flag("--share-instances", wrapping.shares_instances,
                 "Also share the template instances of common headers; objects' bytes may differ");
  init->add_option("dir", init_dir, "Where to write it (default: here)")->type_name("DIR");
  completion->add_option("shell", shell, "bash, zsh or fish")
      ->check(CLI::IsMember({"bash", "zsh", "fish"}).description(""))
      ->type_name("SHELL")
      ->required();
  app.require_subcommand(0, 1);
  Completions completions;
  describe(app, "kninja", completions);

  const std::optional<Strings> trailing = take_trailing_command(argc, argv);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);
    return usage_error(cat(error.what(), "\nsee: kninja --help"));
  }

  if (wrap->parsed()) {
    append(wrapping.command, trailing.value_or(Strings()));
    return wrap_command(invoker, wrapping);
  }
  if (trailing) {
    if (trailing->empty() || !project.inputs.empty())
      return usage_error("to explain one call, write: kninja explain -- COMPILER ARG...");
    return explain_call_command(invoker, *trailing);
  }
  if (init->parsed()) return init_command(init_dir);
  if (doctor->parsed()) return doctor_command(invoker);
  if (completion->parsed()) return completion_command(shell, completions);
  if (cache.stats->parsed()) return cache_stats_command(invoker, output.json);
  if (cache.gc->parsed()) return cache_gc_command(invoker);
  if (cache.clear->parsed()) return cache_clear_command(invoker);
  if (cache.load->parsed()) return cache_import_command(invoker, cache.file);
  if (tuning.save->parsed()) return timings_export_command(invoker, tuning.arguments);
  if (tuning.load->parsed()) return timings_import_command(invoker, tuning.arguments.file);
  if (tuning.clear->parsed()) return timings_clear_command(invoker);
  if (packages.inspect->parsed())
    return inspect_command(invoker, packages.arguments.file, output.json);
  if (packages.unpack->parsed()) return unpack_command(invoker, packages.arguments);
  KNINJA_ASSIGN(Request request, project.request());
  if (clean->parsed()) return clean_command(request.build_dir);
  if (request.choices.has_parent) {
    if (list->parsed()) return describe_targets_command(request);
    KNINJA_TRY(add_stub_calls(project.cmake_database, request));
    output.names_outputs = false;
  }
  if (is_database(request.manifest))
    return database_command(invoker, *app.get_subcommands().front(), request, output);
  if (explain->parsed() && project.inputs.empty() && !stamp_of(request.manifest, Links::Keep) &&
      explain_recent_calls(invoker))
    return 0;
  const auto request_if = [&](bool wanted) {
    return wanted ? std::optional(request) : std::nullopt;
  };
  if (packages.package->parsed()) return package_command(invoker, request, packages.arguments);
  if (packages.install->parsed()) return install_command(invoker, request, packages.prefix);
  if (cache.verify->parsed()) return cache_verify_command(invoker, request_if(cache.rebuild));
  if (cache.save->parsed())
    return cache_export_command(invoker, cache.file, request_if(!project.inputs.empty()),
                                cache.use_log);
  if (tuning.tune->parsed()) return tune_command(invoker, request, tuning.arguments, output.json);
  if (build->parsed()) return build_command(invoker, request, output);
  if (list->parsed()) return list_command(request);
  if (gen->parsed()) return gen_command(invoker, request);
  if (explain->parsed()) return explain_command(invoker, request);
  write_to_stderr(app.help());
  return kBadUsage;
}

}  // namespace kninja

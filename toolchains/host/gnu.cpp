#include "toolchains/host/gnu.h"

#include "toolchains/flags/command.h"

namespace kninja {
namespace {

Expected<std::string> ask(const ToolRequest& request, const Strings& question, Prober& prober) {
  Strings argv = request.command;
  append(argv, request.flags);
  append(argv, question);
  return prober.run(argv, {});
}

/// The request's own programs: "distcc g++" has two.
Strings command_files(const Strings& command, Prober& prober) {
  Strings files = {command[0]};
  if (command.size() > 1 && prober.find_program(command[1], "")) files.push_back(command[1]);
  return files;
}

/// Adds what the commands that -### prints tell: the programs, and the arguments that the driver
/// worked out. Arguments with a slash name temporary files or the working directory.
void read_jobs(std::string_view output, Toolchain& toolchain) {
  for (const std::string_view line : split(output, "\n")) {
    if (line.starts_with("COLLECT_GCC=")) {
      toolchain.files.emplace_back(line.substr(line.find('=') + 1));
    } else if (line.starts_with("Configuration file: ")) {
      toolchain.files.emplace_back(line.substr(line.find(':') + 2));
    } else if (line.starts_with("Reading specs from /")) {
      toolchain.files.emplace_back(line.substr(line.find('/')));
    } else if (line.starts_with("Target: ")) {
      const std::string_view cpu = split(line, " -").at(1);
      toolchain.machine = cpu == "powerpc64le" ? "ppc64le" : cpu == "arm64" ? "aarch64" : cpu;
    } else if (contains_any(line, {"gcc version ", "clang version "})) {
      toolchain.version = trim(line);
      toolchain.family = contains(line, "clang") ? Family::Clang : Family::Gcc;
    } else if (line.starts_with(' ') && !line.starts_with(" (")) {
      const Strings words = split_words(line);
      for (size_t i = 0; i < words.size(); ++i) {
        if (i == 0 || words[i].ends_with(".bc")) toolchain.files.push_back(words[i]);
        if (!contains(words[i], "/")) toolchain.identity += words[i] + ' ';
      }
    }
  }
  toolchain.host = toolchain.family;
}

/// "avx2" for __AVX2__, "sve" for __ARM_FEATURE_SVE, and "" for most macros.
std::string cpu_feature(std::string_view macro) {
  const std::string lower = llvm::StringRef(macro).lower();
  llvm::StringRef name = lower;
  if (name.consume_front("__arm_feature_"))
    return is_one_of(name, {"sve", "sve2", "dotprod", "atomics"}) ? name.str() : "";
  if (!name.consume_front("__") || !name.consume_back("__")) return "";
  // Older clang leaves out the underscore.
  if (name.consume_front("amx")) return "amx_" + name.ltrim('_').str();
  const bool known = starts_with_any(name, {"avx", "sse4"}) ||
                     contains(
                         " sse3 ssse3 fma f16c bmi bmi2 lzcnt popcnt movbe aes pclmul sha vaes "
                         "vpclmulqdq gfni adx vsx vx ",
                         cat(" ", name, " "));
  return known ? name.str() : "";
}

/// gcc's driver knows only its own OpenMP runtime, and it may be the one that links.
Error add_openmp_runtime(const ToolRequest& request, Prober& prober, Toolchain& toolchain) {
  const Command given(Dialect::Clang, request.flags);
  const auto takes_default_runtime = [](const Argument& argument) {
    return argument.name == "-fopenmp" && argument.value.empty();
  };
  if (toolchain.family != Family::Clang ||
      std::ranges::none_of(given.arguments(), takes_default_runtime))
    return Error::success();
  KNINJA_ASSIGN(const std::string resources, ask(request, {"-print-resource-dir"}, prober));
  const std::string beside(parent_path(parent_path(trim(resources))));
  for (const std::string& dir : {beside, cat(beside, "/", toolchain.machine, "-unknown-linux-gnu"),
                                 std::string("/usr/lib64"), std::string("/usr/lib")}) {
    if (!prober.has(dir, "libomp.so")) continue;
    toolchain.runtime_flags = {dir + "/libomp.so", "-Wl,-rpath," + dir};
    return Error::success();
  }
  return failure(cat("'", request.command[0],
                     "' has no OpenMP runtime: install libomp-dev for its ", "version (",
                     toolchain.version, ")"));
}

Expected<std::string> program_name(const ToolRequest& request, const std::string& name,
                                   Prober& prober) {
  KNINJA_ASSIGN(const std::string path, ask(request, {"-print-prog-name=" + name}, prober));
  return std::string(trim(std::string_view(path).substr(0, path.find('\n'))));
}

}  // namespace

std::string gnu_language(Language language) {
  if (is_gpu(language)) return std::string(language_name(language));
  return language == Language::C ? "c" : "c++";
}

SearchReport take_search_report(std::string_view output) {
  SearchReport report;
  Strings list;
  bool listing = false;
  while (!output.empty()) {
    const std::string_view whole =
        output.substr(0, std::min(output.find('\n'), output.size() - 1) + 1);
    output.remove_prefix(whole.size());
    const std::string_view line = whole.substr(0, whole.find('\n'));
    if (line.starts_with("#include ") && line.ends_with("search starts here:")) {
      listing = true;
    } else if (line == "End of search list.") {
      listing = false;
      if (std::ranges::find(report.lists, list) == report.lists.end()) report.lists.push_back(list);
      list.clear();
    } else if (listing && line.starts_with(' ')) {
      list.emplace_back(line.substr(1));
    } else if (line.starts_with("ignoring nonexistent directory \"")) {
      const size_t first = line.find('"') + 1;
      report.missing.emplace_back(line.substr(first, line.size() - first - 1));
    } else if (!starts_with_any(line, {"ignoring duplicate directory ", "clang -cc1 version ",
                                       "  as it is a non-system directory"})) {
      report.rest += whole;
    }
  }
  sort_unique(report.missing);
  return report;
}

Expected<Toolchain> probe_gnu(const ToolRequest& request, Prober& prober) {
  Toolchain toolchain;
  toolchain.command = request.command;
  toolchain.files = command_files(request.command, prober);
  const std::string language = gnu_language(request.language);

  KNINJA_ASSIGN(
      const std::string jobs,
      ask(request, {"-###", "-x", language, "--compile", "/dev/null", "-o", "/dev/null"}, prober));
  const size_t named = toolchain.files.size();
  read_jobs(jobs, toolchain);
  toolchain.is_wrapped = std::none_of(
      toolchain.files.begin() + static_cast<ptrdiff_t>(named), toolchain.files.end(),
      [&](const std::string& file) { return prober.is_same_program(file, request.command[0]); });
  if (toolchain.version.empty()) {
    return failure(cat("'", request.command[0],
                       trim(jobs).empty() ? "' reported success but wrote no output"
                                          : "' is neither gcc nor clang"));
  }

  Strings question = {"-x", language, "-E", "-dM", "-Wp,-v", "/dev/null"};
  if (is_gpu(request.language)) question.emplace_back("--cuda-host-only");
  KNINJA_ASSIGN(const std::string macros, ask(request, question, prober));
  const SearchReport report = take_search_report(macros);
  for (const Strings& list : report.lists) append(toolchain.include_dirs, list);
  toolchain.identity += cat("\n", join(toolchain.include_dirs, "\n"), "\n");
  for (const std::string_view line : split(report.rest, "\n")) {
    if (!line.starts_with("#define ")) continue;
    toolchain.identity += cat(line, "\n");
    if (std::string feature = cpu_feature(split(line, " ").at(1)); !feature.empty())
      toolchain.cpu_features.push_back(std::move(feature));
  }
  sort_unique(toolchain.cpu_features);
  KNINJA_TRY(add_openmp_runtime(request, prober, toolchain));
  return toolchain;
}

Expected<Toolchain> probe_linker(const ToolRequest& request, Prober& prober) {
  Toolchain toolchain;
  toolchain.command = request.command;
  toolchain.files = command_files(request.command, prober);
  toolchain.is_wrapped = request.command.size() > 1 && !request.command[1].starts_with('-');

  std::string linker = "ld";
  const Command given(Dialect::Clang, request.flags);
  const Argument* chosen = given.last(Meaning::UseLinker);
  const bool lto = given.last(Meaning::Lto) != nullptr;
  if (chosen) {
    const bool is_program = contains(chosen->value, "/") || chosen->name == "--ld-path";
    linker = is_program ? chosen->value : "ld." + chosen->value;
  }
  // Only a compiler's default linker is sure to have the plugin for its link-time optimisation.
  for (const std::string& name : chosen || lto ? Strings{} : request.linkers) {
    auto answer = ask(request, {"-fuse-ld=" + name, "-Wl,--version"}, prober);
    if (answer) {
      toolchain.command.push_back("-fuse-ld=" + name);
      linker = "ld." + name;
      break;
    }
    llvm::consumeError(answer.takeError());  // An older driver does not know this linker.
  }
  toolchain.version = linker;

  Strings programs = {linker, "collect2", "as"};
  if (lto) append(programs, {"lto-wrapper", "lto1"});
  for (const std::string& name : programs) {
    KNINJA_ASSIGN(const std::string path, program_name(request, name, prober));
    if (prober.find_program(path, "")) toolchain.files.push_back(path);
  }

  KNINJA_ASSIGN(const std::string dirs, ask(request, {"-print-search-dirs"}, prober));
  for (const std::string_view line : split(dirs, "\n")) {
    if (!line.starts_with("libraries: ")) continue;
    for (const std::string_view dir : split(line.substr(line.find('=') + 1), ":")) {
      toolchain.library_dirs.push_back(tidy_path(dir));
    }
  }
  // GNU ld looks here too, after the driver's folders.
  append(toolchain.library_dirs, {"/usr/local/lib64", "/usr/local/lib"});
  toolchain.identity = cat(linker, "\n", join(toolchain.library_dirs, "\n"));
  return toolchain;
}

Expected<Toolchain> probe_archiver(const ToolRequest& request, Prober& prober) {
  KNINJA_ASSIGN(const std::string name, program_name(request, "ar", prober));
  const auto program = prober.find_program(name, "");
  if (!program) return failure("'ar' was not found: install binutils");
  Toolchain toolchain;
  toolchain.command = {*program};
  toolchain.files = {name};
  toolchain.version = "ar";
  return toolchain;
}

}  // namespace kninja

#include "toolchains/gpu/nvcc.h"

#include "toolchains/flags/choices.h"
#include "toolchains/host/gnu.h"

namespace kninja {
namespace {

/// What --dryrun prints: "#$ NAME=value" lines, then "#$ command" lines.
struct DryRun {
  Environment settings;
  Strings host_preprocess;
};

DryRun read_dry_run(std::string_view output) {
  DryRun run;
  for (std::string_view line : split(output, "\n")) {
    if (!line.starts_with("#$ ")) continue;
    line.remove_prefix(3);
    const size_t equals = line.find('=');
    if (equals != std::string_view::npos && is_identifier(line.substr(0, equals))) {
      run.settings[std::string(line.substr(0, equals))] = trim(line.substr(equals + 1));
    } else if (run.host_preprocess.empty() && contains(line, " -E ")) {
      run.host_preprocess = split_words(line);
    }
  }
  return run;
}

Expected<Toolchain> probe_host(const DryRun& run, Prober& prober) {
  const std::string& name = run.host_preprocess[0];
  const auto program = prober.find_program(name, "");
  if (!program) return failure(cat("nvcc's host compiler '", name, "' was not found"));
  const ToolRequest request{
      .command = {*program},
      .flags = tool_choosing_flags(Command(Dialect::Clang, run.host_preprocess))};
  KNINJA_ASSIGN(Toolchain host, probe_gnu(request, prober));
  host.files[0] = name;
  return host;
}

void add_toolkit(const DryRun& run, Prober& prober, Toolchain& toolchain) {
  const std::string bin = variable(run.settings, "_HERE_");
  const std::string path =
      cat(variable(run.settings, "CICC_PATH"), ":", bin, ":", variable(run.settings, "PATH"));
  for (const char* name : {"nvcc", "cudafe++", "cicc", "ptxas", "fatbinary", "nvlink"}) {
    if (auto program = prober.find_program(name, path)) toolchain.files.push_back(*program);
  }
  for (const std::string& dir : {bin, variable(run.settings, "NVVMIR_LIBRARY_DIR")}) {
    for (const std::string& name : prober.list_directory(dir)) {
      if (name == "nvcc.profile" || name.ends_with(".bc")) {
        toolchain.files.push_back(join_path(dir, name));
      }
    }
  }
  if (prober.has(bin + "/crt", "link.stub")) toolchain.files.push_back(bin + "/crt/link.stub");
  for (const char* setting : {"INCLUDES", "SYSTEM_INCLUDES"}) {
    for (const std::string& word : split_words(variable(run.settings, setting))) {
      if (word == "-isystem") continue;
      toolchain.include_dirs.push_back(word.starts_with("-I") ? word.substr(2) : word);
      toolchain.identity += word + '\n';
    }
  }
  // The code that nvcc generates includes these, after the preprocessor's passes.
  for (const std::string& dir : toolchain.include_dirs) {
    for (const char* name : {"crt/host_runtime.h", "crt/func_macro.h", "crt/storage_class.h",
                             "fatbinary_section.h", "math_constants.h"}) {
      const std::string path = join_path(dir, name);
      if (prober.has(std::string(parent_path(path)), file_name(path)))
        toolchain.files.push_back(path);
    }
  }
  const Strings folders = split_words(variable(run.settings, "LIBRARIES"));
  append(toolchain.runtime_flags, folders);
  append(toolchain.runtime_flags, cuda_runtime_libraries());
  // Link-time optimisation loads libnvvm, which a toolkit made of Python wheels keeps elsewhere.
  Strings dirs = {cat(parent_path(variable(run.settings, "NVVMIR_LIBRARY_DIR")), "/lib64")};
  for (const std::string& flag : folders) dirs.push_back(flag.substr(2));
  for (const std::string& dir : dirs) {
    if (!prober.has(dir, "libnvvm.so")) continue;
    toolchain.files.push_back(dir + "/libnvvm.so");
    break;
  }
}

}  // namespace

Strings cuda_runtime_libraries() { return {"-lcudart_static", "-lrt", "-lpthread", "-ldl"}; }

Expected<Toolchain> probe_nvcc(const ToolRequest& request, Prober& prober) {
  const auto ask_nvcc = [&](const char* question) {
    Strings argv = request.command;
    argv.emplace_back(question);
    return prober.run(argv, {});
  };
  KNINJA_ASSIGN(const std::string version, ask_nvcc("--version"));
  const size_t release = version.find("release ");
  if (release == std::string::npos) {
    return failure(cat(
        "'", request.command[0],
        "' is not nvcc; to compile CUDA with clang, name a program that has 'clang' in its name"));
  }

  Strings argv = request.command;
  append(argv, request.flags);
  append(argv, {"--dryrun", "-x", "cu", "--compile", "/dev/null", "-o", "/dev/null"});
  KNINJA_ASSIGN(const std::string output, prober.run(argv, {}));
  const DryRun run = read_dry_run(output);
  if (run.host_preprocess.empty()) return failure("nvcc --dryrun named no host compiler");

  KNINJA_ASSIGN(Toolchain toolchain, probe_host(run, prober));
  toolchain.family = Family::Nvcc;
  toolchain.command = request.command;
  toolchain.version = cat("nvcc ", version.substr(release, version.find('\n', release) - release),
                          " with ", toolchain.version);
  toolchain.files.push_back(request.command[0]);
  toolchain.is_wrapped |=
      !prober.is_same_program(request.command[0], variable(run.settings, "_HERE_") + "/nvcc");
  add_toolkit(run, prober, toolchain);
  // The link is not nvcc's, and needs such options of the host compiler as -fopenmp.
  const Command given(Dialect::Nvcc, request.command);
  for (const Argument& argument : given.arguments()) {
    if (argument.for_host && argument.has(kReachesLink))
      append(toolchain.runtime_flags, argument.carried);
  }
  for (const std::string& word : run.host_preprocess) {
    if (word.starts_with("-D")) toolchain.identity += word + '\n';  // The default or native arch.
    if (word.starts_with("-D__CUDA_ARCH_LIST__=")) {
      const std::string_view number = split(word, "=,").at(1);
      toolchain.default_arch = cat("sm_", number.substr(0, number.size() - 1));
    }
  }

  KNINJA_ASSIGN(const std::string archs, ask_nvcc("--list-gpu-arch"));
  for (const std::string_view arch : split(archs, "\n")) {
    if (arch.starts_with("compute_")) toolchain.archs.emplace_back(arch.substr(arch.find('_') + 1));
  }
  return toolchain;
}

}  // namespace kninja

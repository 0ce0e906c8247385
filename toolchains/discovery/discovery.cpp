#include "toolchains/discovery/discovery.h"

#include "toolchains/cpu/isa.h"
#include "toolchains/discovery/packages.h"
#include "toolchains/flags/choices.h"
#include "toolchains/flags/command.h"
#include "toolchains/flags/lists.h"
#include "toolchains/generators/generator.h"
#include "toolchains/gpu/clang_cuda.h"
#include "toolchains/gpu/hip.h"
#include "toolchains/gpu/nvcc.h"
#include "toolchains/host/gnu.h"

namespace kninja {
namespace {

struct CompilerSearch {
  const char* variable;
  Strings home_variables;
  Strings in_home;  ///< Paths from the folder that one of those names.
  Strings names;
  const char* advice;
};

CompilerSearch search_for(Language language) {
  switch (language) {
    case Language::C:
      return {"CC", {}, {}, {"cc", "gcc", "clang"}, "install gcc or clang"};
    case Language::Cpp:
      return {"CXX", {}, {}, {"c++", "g++", "clang++"}, "install g++ or clang"};
    case Language::Cuda:
      return {"CUDACXX",
              {"CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CUDAToolkit_ROOT"},
              {"bin/nvcc"},
              {"nvcc", "/usr/local/cuda/bin/nvcc"},
              "install the CUDA toolkit"};
    case Language::Hip:
      return {"HIPCXX",
              {"ROCM_PATH", "ROCM_HOME"},
              {"bin/hipcc", "llvm/bin/clang++", "lib/llvm/bin/clang++"},
              {"hipcc", "/opt/rocm/bin/hipcc", "/opt/rocm/llvm/bin/clang++"},
              "install ROCm (on Debian: hipcc libamdhip64-dev rocm-device-libs)"};
    default:
      if (is_python(language))
        return {"KNINJA_PYTHON", {}, {}, {"python3", "python"}, "install Python 3.10 or later"};
      // A generator runs here, and CXX may be a cross compiler.
      return {"CXX_FOR_BUILD", {}, {}, {"c++", "g++", "clang++"}, "install g++ or clang"};
  }
}

/// A variable holds either a path, which may have spaces, or a program with arguments.
Expected<Strings> command_from(const char* name, const std::string& value, Prober& prober) {
  if (auto program = prober.find_program(value, "")) return Strings{*program};
  Strings command = split_words(value);
  // kninja could not vouch for another cache's result.
  while (command.size() > 1 && is_cache_name(command[0]) && !command[1].starts_with('-'))
    command.erase(command.begin());
  if (!command.empty()) {
    if (auto program = prober.find_program(command[0], "")) {
      command[0] = *program;
      return command;
    }
  }
  return failure(cat(name, " is '", value, "', but there is no such program"));
}

std::string first_set(const Environment& environment, const Strings& names) {
  for (const std::string& name : names) {
    if (!variable(environment, name).empty()) return name;
  }
  return "";
}

Expected<Strings> locate_driver(Language language, const Environment& environment, Prober& prober) {
  const CompilerSearch search = search_for(language);
  if (const std::string value = variable(environment, search.variable); !value.empty()) {
    return command_from(search.variable, value, prober);
  }
  Strings candidates;
  for (const std::string& name : search.home_variables) {
    const std::string home = variable(environment, name);
    for (const std::string& path : home.empty() ? Strings() : search.in_home)
      candidates.push_back(join_path(home, path));
  }
  append(candidates, search.names);
  for (const std::string& candidate : candidates) {
    if (auto program = prober.find_program(candidate, "")) return Strings{*program};
  }
  return failure(cat("no compiler for ", language_name(language), " was found: ", search.advice,
                     ", or set ", search.variable));
}

/// What gives nvcc the host compiler that the variable `name` holds.
Expected<Strings> host_compiler_flags(const std::string& name, const std::string& value,
                                      Prober& prober) {
  // nvcc also takes the folder that holds its host compiler.
  KNINJA_ASSIGN(
      const Strings host,
      command_from(name.c_str(), prober.has(value, "g++") ? value + "/g++" : value, prober));
  const Strings arguments(host.begin() + 1, host.end());
  if (Command(Dialect::Clang, arguments).last(Meaning::Input) != nullptr) {
    return failure(cat(name, " is '", value,
                       "', but nvcc takes one program with options, and no launcher before it"
                       "\nput the command in a script, and name that"));
  }
  Strings flags = {"-ccbin", host[0]};
  for (const std::string& word : arguments)
    append(flags, {"-Xcompiler", options::nvcc_tool_list(word)});
  return flags;
}

}  // namespace

bool is_cache_name(std::string_view path) {
  return is_one_of(file_name(path), {"kninja-cc", "ccache", "sccache"});
}

Expected<Strings> locate_compiler(Language language, const Environment& environment,
                                  Prober& prober) {
  KNINJA_ASSIGN(Strings command, locate_driver(language, environment, prober));
  if (is_gpu(language) && is_clang_command(command)) {
    const std::string home = first_set(environment, search_for(language).home_variables);
    const std::string option = language == Language::Cuda ? "--cuda-path" : "--rocm-path";
    const Command given(Dialect::Clang, command);
    if (!home.empty() && std::ranges::count(given.arguments(), option, &Argument::name) == 0)
      command.push_back(cat(option, "=", variable(environment, home)));
  } else if (const std::string name = first_set(environment, {"CUDAHOSTCXX", "NVCC_CCBIN"});
             language == Language::Cuda && !name.empty()) {
    KNINJA_ASSIGN(const Strings host,
                  host_compiler_flags(name, variable(environment, name), prober));
    append(command, host);
  }
  return command;
}

Expected<Toolchain> probe(const ToolRequest& request, Prober& prober) {
  if (request.role == Role::Linker) return probe_linker(request, prober);
  if (request.role == Role::Archiver) return probe_archiver(request, prober);
  if (request.role == Role::Package) return probe_package(request, prober);
  if (is_python(request.language)) return probe_python(request, prober);
  if (request.language == Language::Cuda)
    return is_clang_command(request.command) ? probe_clang_cuda(request, prober)
                                             : probe_nvcc(request, prober);
  if (request.language == Language::Hip) return probe_hip(request, prober);
  Expected<Toolchain> toolchain = probe_gnu(request, prober);
  if (request.isa.empty()) return toolchain;
  Error error = toolchain ? confirm_isa(request, *toolchain, prober) : toolchain.takeError();
  if (!error) return toolchain;
  return failure(cat("'", request.command[0], "' cannot build for the isa ", request.isa, ": ",
                     llvm::toString(std::move(error)),
                     "\nremove any flag that overrides it, install a newer compiler and binutils, "
                     "or choose another isa"));
}

Strings compiler_variables(Language language) {
  Strings names = {"CPATH", language == Language::C ? "C_INCLUDE_PATH" : "CPLUS_INCLUDE_PATH"};
  if (is_python(language)) names = {"PYTHONPATH", "PYENV_VERSION"};
  for (const auto name : generator_package(language).output_variables) names.emplace_back(name);
  if (language == Language::Cuda) append(names, {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"});
  if (language == Language::Hip) {
    append(names, {"ROCM_PATH", "HIP_PATH", "HIP_CLANG_PATH", "DEVICE_LIB_PATH",
                   "HIP_DEVICE_LIB_PATH", "HIPCC_COMPILE_FLAGS_APPEND"});
  }
  return names;
}

}  // namespace kninja

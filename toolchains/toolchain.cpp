#include "toolchains/toolchain.h"

#include "toolchains/gnu.h"
#include "toolchains/hip.h"
#include "toolchains/nvcc.h"

namespace kninja {
namespace {

struct CompilerSearch {
  const char* variable;
  Strings home_variables;  ///< Each names a folder that holds bin/<first name>.
  Strings names;
  const char* advice;
};

CompilerSearch search_for(Language language) {
  switch (language) {
    case Language::C:
      return {"CC", {}, {"cc", "gcc", "clang"}, "install gcc or clang"};
    case Language::Cpp:
      return {"CXX", {}, {"c++", "g++", "clang++"}, "install g++ or clang"};
    case Language::Cuda:
      return {"CUDACXX",
              {"CUDA_HOME", "CUDA_PATH"},
              {"nvcc", "/usr/local/cuda/bin/nvcc"},
              "install the CUDA toolkit"};
    case Language::Hip:
      break;
  }
  return {"HIPCXX",
          {"ROCM_PATH", "ROCM_HOME"},
          {"hipcc", "/opt/rocm/bin/hipcc"},
          "install ROCm (on Debian: hipcc libamdhip64-dev rocm-device-libs)"};
}

/// A variable holds either a path, which may have spaces, or a program with arguments.
Expected<Strings> command_from(const char* name, const std::string& value, Prober& prober) {
  if (auto program = prober.find_program(value, "")) return Strings{*program};
  Strings command = split_words(value);
  if (!command.empty()) {
    if (auto program = prober.find_program(command[0], "")) {
      command[0] = *program;
      return command;
    }
  }
  return failure(cat(name, " is '", value, "', but there is no such program"));
}

Expected<Strings> locate_driver(Language language, const Environment& environment, Prober& prober) {
  const CompilerSearch search = search_for(language);
  if (const std::string value = variable(environment, search.variable); !value.empty()) {
    return command_from(search.variable, value, prober);
  }
  Strings candidates;
  for (const std::string& name : search.home_variables) {
    const std::string home = variable(environment, name);
    if (!home.empty()) candidates.push_back(cat(home, "/bin/", search.names[0]));
  }
  append(candidates, search.names);
  for (const std::string& candidate : candidates) {
    if (auto program = prober.find_program(candidate, "")) return Strings{*program};
  }
  return failure(cat("no compiler for ", language_name(language), " was found: ", search.advice,
                     ", or set ", search.variable));
}

}  // namespace

std::string variable(const Environment& environment, std::string_view name) {
  const auto found = environment.find(name);
  return found == environment.end() ? "" : found->second;
}

Expected<Strings> locate_compiler(Language language, const Environment& environment,
                                  Prober& prober) {
  KNINJA_ASSIGN(Strings command, locate_driver(language, environment, prober));
  const std::string host = variable(environment, "CUDAHOSTCXX");
  if (language == Language::Cuda && !host.empty()) {
    KNINJA_ASSIGN(const Strings host_command, command_from("CUDAHOSTCXX", host, prober));
    append(command, {"-ccbin", host_command[0]});
  }
  return command;
}

Strings locate_fast_linkers(Prober& prober) {
  Strings linkers;
  for (const char* name : {"mold", "lld"}) {
    if (prober.find_program(cat("ld.", name), "")) linkers.emplace_back(name);
  }
  return linkers;
}

Strings tool_choosing_flags(const Strings& flags) {
  const Words with_value = {"-B", "-target", "--sysroot", "-ccbin", "--compiler-bindir", "-specs"};
  Strings chosen;
  for (size_t i = 0; i < flags.size(); ++i) {
    const std::string& flag = flags[i];
    const bool forwards = is_one_of(
        flag, {"-Xcompiler", "--compiler-options", "-Xarch_host", "-arch", "--gpu-architecture"});
    if (i + 1 < flags.size() &&
        (is_one_of(flag, with_value) ||
         (forwards && (contains(flags[i + 1], "native") || flags[i + 1].starts_with("-m"))))) {
      append(chosen, {flag, flags[++i]});
    } else if (flag == "-mllvm" || flag.starts_with("-X")) {
      i += contains(flag, "=") ? 0 : 1;
      if (contains(flag, "=-m")) chosen.push_back(flag);
    } else if (starts_with_any(flag, with_value) ||
               starts_with_any(flag, {"--target", "--gcc-", "--specs", "-stdlib", "-fuse-ld",
                                      "--ld-path", "-fno-integrated-as", "--rocm-", "--hip-", "@",
                                      "-m", "-flto", "-allow-unsupp", "--allow-unsupp"}) ||
               (flag.starts_with('-') && !flag.starts_with("-D") && contains(flag, "=native"))) {
      chosen.push_back(flag);
    }
  }
  return chosen;
}

bool is_volatile(const ToolRequest& request) {
  Strings flags(request.command.begin() + 1, request.command.end());
  append(flags, request.flags);
  return std::ranges::any_of(flags, [&](const std::string& flag) {
    const bool asks_gpu = is_gpu(request.language) && flag.ends_with("native") &&
                          !contains_any(flag, {"-march", "-mtune", "-mcpu"});
    return asks_gpu || starts_with_any(flag, {"-B", "@", "-specs", "--specs"});
  });
}

Expected<Toolchain> probe(const ToolRequest& request, Prober& prober) {
  if (request.role == Role::Linker) return probe_linker(request, prober);
  if (request.role == Role::Archiver) return probe_archiver(request, prober);
  if (request.language == Language::Cuda) return probe_nvcc(request, prober);
  if (request.language == Language::Hip) return probe_hip(request, prober);
  return probe_gnu(request, prober);
}

Strings compiler_variables(Language language) {
  Strings names = {"CPATH", language == Language::C ? "C_INCLUDE_PATH" : "CPLUS_INCLUDE_PATH"};
  if (language == Language::Cuda) append(names, {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"});
  if (language == Language::Hip) {
    append(names, {"ROCM_PATH", "HIP_PATH", "HIP_CLANG_PATH", "DEVICE_LIB_PATH",
                   "HIP_DEVICE_LIB_PATH", "HIPCC_COMPILE_FLAGS_APPEND"});
  }
  return names;
}

}  // namespace kninja

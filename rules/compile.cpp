#include "rules/compile.h"

#include "toolchains/gnu.h"
#include "toolchains/hip.h"
#include "toolchains/isa.h"

namespace kninja {
namespace {

bool is_link_only(std::string_view flag) {
  const bool library = flag.starts_with("-l") && !is_one_of(flag, {"-lineinfo", "-lto", "-link"});
  return library || starts_with_any(flag, {"-L", "-Wl,", "-fuse-ld=", "-static", "-rdynamic"});
}

/// The next flag is its value, whatever it looks like.
bool takes_value(std::string_view flag) {
  return is_one_of(flag, {"-mllvm", "--compiler-options", "--ptxas-options"}) ||
         (flag.starts_with("-X") && !contains(flag, "="));
}

void add_host_flag(Language language, const std::string& flag, Strings& flags) {
  if (language == Language::Cuda) flags.emplace_back("-Xcompiler");
  if (language == Language::Hip) flags.emplace_back("-Xarch_host");
  flags.push_back(flag);
}

/// gcc takes the last -O and the last -std in silence; nvcc warns of the others.
void drop_overridden(Strings& flags) {
  for (const std::string_view prefix : {"-O", "-std="}) {
    bool seen = false;
    for (size_t i = flags.size(); i-- > 0;) {
      if (!flags[i].starts_with(prefix) || (i > 0 && takes_value(flags[i - 1]))) continue;
      if (std::exchange(seen, true)) flags.erase(flags.begin() + static_cast<ptrdiff_t>(i));
    }
  }
}

Error check_arch(const Toolchain& toolchain, const std::string& known_as, const std::string& name) {
  if (toolchain.archs.empty() || std::ranges::count(toolchain.archs, known_as) > 0) {
    return Error::success();
  }
  return usage_error(cat("'", toolchain.command[0], "' cannot compile for ", name,
                         "; it knows: ", join(toolchain.archs, " ")));
}

template <class T>
Expected<T> from_variable(const char* name, Expected<T> parsed) {
  if (parsed) return parsed;
  return usage_error(cat(name, ": ", llvm::toString(parsed.takeError())));
}

Expected<std::vector<Strings>> cuda_arch_flags(std::vector<CudaArch> archs,
                                               const Toolchain& toolchain,
                                               const Environment& environment) {
  constexpr const char* kName = "TORCH_CUDA_ARCH_LIST";
  if (const std::string list = variable(environment, kName); archs.empty() && !list.empty()) {
    KNINJA_ASSIGN(archs, from_variable(kName, parse_cuda_archs(list)));
  }
  std::vector<Strings> flags;
  for (const CudaArch& arch : normalized(archs)) {
    const int first_with_suffix = arch.suffix == 'a' ? 90 : arch.suffix == 'f' ? 100 : 0;
    KNINJA_TRY(check_arch(toolchain,
                          arch.number < first_with_suffix ? arch.id() : std::to_string(arch.number),
                          cat("sm_", arch.id(), " (", std::to_string(arch.number / 10), ".",
                              arch.id().substr(std::to_string(arch.number / 10).size()), ")")));
    flags.push_back(gencode_flags(arch));
  }
  return flags;
}

Expected<std::vector<Strings>> hip_arch_flags(Strings archs, const Toolchain& toolchain,
                                              const Environment& environment) {
  constexpr const char* kName = "PYTORCH_ROCM_ARCH";
  if (archs.empty()) {
    const std::string list = variable(environment, kName);
    KNINJA_ASSIGN(archs,
                  from_variable(kName, parse_hip_archs(list.empty() ? kDefaultHipArch : list)));
  }
  std::vector<Strings> flags;
  for (const std::string& arch : archs) {
    KNINJA_TRY(check_arch(toolchain, arch.substr(0, arch.find(':')), arch));
    flags.push_back({"--offload-arch=" + arch});
  }
  return flags;
}

}  // namespace

std::vector<Macro> Kernel::macros() const {
  std::vector<Macro> all = defines;
  append(all, variant);
  return all;
}

bool names_gpu_arch(std::string_view flag) {
  return starts_with_any(flag, {"-arch", "-gencode", "--generate-code", "--gpu-architecture",
                                "--offload-arch", "--amdgpu-target"});
}

Strings compile_flags(const CompileOptions& options, Language language, const std::string& root) {
  Strings flags;
  const auto given = [&](Words prefixes) {
    return std::ranges::any_of(options.flags,
                               [&](const auto& f) { return starts_with_any(f, prefixes); });
  };
  if (!given({"-O", "--optimize"})) flags.emplace_back("-O3");
  if (language == Language::Cuda) flags.emplace_back("-Xcompiler");
  flags.emplace_back("-fPIC");
  if (language == Language::Hip && !given({"-std", "--std"})) flags.emplace_back("-std=c++17");
  for (const std::string& flag : isa_flags(options.isa).value_or(Strings{})) {
    add_host_flag(language, flag, flags);
  }
  for (const std::string& dir : options.include_dirs) flags.push_back("-I" + dir);

  for (size_t i = 0; i < options.flags.size(); ++i) {
    const std::string& flag = options.flags[i];
    const size_t path_at = flag.starts_with("-I") ? 2 : 0;
    if (is_one_of(flag, {"-L", "-l", "-z", "-Xlinker"})) {
      ++i;
    } else if (takes_value(flag) && i + 1 < options.flags.size()) {
      append(flags, {flag, options.flags[++i]});
    } else if (std::string_view(flag).substr(path_at).starts_with(root + "/")) {
      flags.push_back(cat(flag.substr(0, path_at), ".", flag.substr(path_at + root.size())));
    } else if (language == Language::Cuda && flag.starts_with("-m") &&
               !starts_with_any(flag, {"-m64", "-maxrreg"})) {
      add_host_flag(language, flag, flags);  // nvcc would read it as --machine.
    } else if (!is_link_only(flag)) {
      flags.push_back(flag);
    }
  }
  if (language == Language::Cuda) drop_overridden(flags);
  return flags;
}

Expected<CompileSetup> compile_setup(const CompileOptions& options, Language language,
                                     const Strings& flags, const Toolchain& toolchain,
                                     const Environment& environment, bool is_inline) {
  CompileSetup setup{language, toolchain};
  if (language == Language::Cuda) setup.flags.emplace_back("-forward-unknown-to-host-compiler");
  // Inline code has no folder of its own; its quoted includes start at the manifest's.
  if (is_inline)
    append(setup.flags,
           language == Language::Cuda ? Strings{"-Xcompiler", "-iquote."} : Strings{"-iquote."});
  for (size_t i = 0; i < flags.size(); ++i) {
    const std::string& flag = flags[i];
    if (is_one_of(flag, {"--coverage", "-fprofile-arcs", "-ftest-coverage", "-gsplit-dwarf"})) {
      return usage_error(
          cat("the flag ", flag,
              " is not supported: it writes files beside the object, which are not kept"));
    }
    const bool threads =
        flag.starts_with("-t") && flag.size() > 2 && (is_digit(flag[2]) || flag[2] == '=');
    if ((takes_value(flag) || is_one_of(flag, {"--threads", "-t"})) && i + 1 < flags.size()) {
      append(takes_value(flag) ? setup.flags : setup.unkeyed_flags, {flag, flags[++i]});
    } else if (threads || starts_with_any(flag, {"--threads=", "-parallel-jobs=", "-pipe"})) {
      setup.unkeyed_flags.push_back(flag);
    } else if (!starts_with_any(flag, {"-fdiagnostics-color", "-fcolor-diagnostics"})) {
      setup.flags.push_back(flag);
    }
  }

  const bool archs_in_flags = std::ranges::any_of(flags, names_gpu_arch);
  if (language == Language::Cuda && !(archs_in_flags && options.cuda_archs.empty())) {
    KNINJA_ASSIGN(setup.archs, cuda_arch_flags(options.cuda_archs, toolchain, environment));
  } else if (language == Language::Hip && !(archs_in_flags && options.hip_archs.empty())) {
    KNINJA_ASSIGN(setup.archs, hip_arch_flags(options.hip_archs, toolchain, environment));
  }
  return setup;
}

bool takes_link_value(std::string_view flag) {
  return is_one_of(flag, {"-L", "-l", "-B", "-T", "-u", "-z", "-Xlinker", "-target", "--sysroot"});
}

Strings link_flags_among(const Strings& flags) {
  Strings chosen;
  for (size_t i = 0; i < flags.size(); ++i) {
    const std::string& flag = flags[i];
    if (starts_with_any(flag, {"-Xcompiler", "--compiler-options"}) &&
        (contains(flag, "=") || i + 1 < flags.size())) {
      const std::vector<std::string_view> host = split(
          contains(flag, "=") ? std::string_view(flag).substr(flag.find('=') + 1) : flags[++i],
          ", ");
      append(chosen, link_flags_among({host.begin(), host.end()}));
    } else if (takes_link_value(flag) && i + 1 < flags.size()) {
      append(chosen, {flag, flags[++i]});
    } else if (is_link_only(flag) ||
               starts_with_any(flag, {"-fopenmp", "-fsanitize=", "-flto", "-pthread", "--coverage",
                                      "-fprofile-", "-m32", "--target=", "--sysroot=", "-B",
                                      "--gcc-toolchain", "-stdlib="})) {
      chosen.push_back(flag);
    } else if (takes_value(flag)) {
      ++i;
    }
  }
  return chosen;
}

std::string device_link_flag(const CompileSetup& setup) {
  for (size_t i = 0; i < setup.flags.size(); ++i) {
    const std::string& flag = setup.flags[i];
    const bool off =
        flag.ends_with("=false") || (i + 1 < setup.flags.size() && setup.flags[i + 1] == "false");
    if (starts_with_any(flag, {"-rdc", "--relocatable-device-code", "-fgpu-rdc"}) && !off)
      return flag;
  }
  return "";
}

bool makes_opaque_objects(const CompileSetup& setup) {
  return !device_link_flag(setup).empty() ||
         std::ranges::any_of(setup.flags, [](const std::string& flag) {
           return starts_with_any(flag, {"-flto", "-m32"});
         });
}

std::vector<Macro> macros_alone(const CompileSetup& setup, const Kernel& kernel) {
  std::vector<Macro> macros = kernel.macros();
  if (makes_opaque_objects(setup) && kernel.entry != kernel.symbol) {
    macros.push_back({kernel.entry, kernel.symbol});
  }
  return macros;
}

Strings plain_command(const CompileSetup& setup, const std::vector<Macro>& macros,
                      const std::string& source, const std::string& generated_headers) {
  const bool nvcc = setup.toolchain.family == Family::Nvcc;
  Strings argv = setup.toolchain.command;
  append(argv, setup.flags);
  for (const Strings& arch : setup.archs) append(argv, arch);
  for (const Macro& macro : macros) {
    argv.push_back(
        cat("-D", macro.name, "=", nvcc ? replace_all(macro.value, ",", "\\,") : macro.value));
  }
  if (!generated_headers.empty())
    append(argv, {nvcc ? "-isystem" : "-idirafter", generated_headers});
  append(argv, {"-x", nvcc ? "cu" : gnu_language(setup.language), "-c", source, "-o", "/dev/null"});
  return argv;
}

std::vector<Strings> preprocessor_passes(const CompileSetup& setup) {
  if (!is_gpu(setup.language)) return {{}};
  const bool cuda = setup.language == Language::Cuda;
  std::vector<Strings> passes = setup.archs.empty() ? std::vector<Strings>{{}} : setup.archs;
  // nvcc -E shows a device pass. Its host pass differs in this one macro.
  Strings host = passes[0];
  append(host, cuda ? Strings{"-Xcompiler", "-U__CUDA_ARCH__"} : Strings{"--cuda-host-only"});
  if (!cuda) {
    for (Strings& pass : passes) pass.emplace_back("--cuda-device-only");
  }
  passes.insert(passes.begin(), host);
  return passes;
}

}  // namespace kninja

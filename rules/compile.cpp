#include "rules/compile.h"

#include "toolchains/gnu.h"

#include "toolchains/isa.h"

namespace kninja {
namespace {

bool is_link_only(std::string_view flag) {
  const bool library = flag.starts_with("-l") && !is_one_of(flag, {"-lineinfo", "-lto", "-link"});
  return library || starts_with_any(flag, {"-L", "-Wl,", "-fuse-ld=", "-static", "-rdynamic",
                                           "-cudart=", "--cudart="});
}

/// The next flag is its value, whatever it looks like.
bool takes_value(std::string_view flag) {
  return is_one_of(flag, {"-mllvm", "--compiler-options", "--ptxas-options"}) ||
         (flag.starts_with("-X") && !contains(flag, "="));
}

void add_host_flag(Language language, bool nvcc, const std::string& flag, Strings& flags) {
  if (is_gpu(language)) flags.emplace_back(nvcc ? "-Xcompiler" : "-Xarch_host");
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

}  // namespace

std::vector<Macro> Kernel::macros() const {
  std::vector<Macro> all = defines;
  append(all, variant);
  return all;
}

bool names_gpu_arch(std::string_view flag) {
  return starts_with_any(flag, {"-arch", "-gencode", "--generate-code", "--gpu-architecture",
                                "--offload-arch", "--amdgpu-target", "--cuda-gpu-arch"});
}

Kernel kernel_of(const KernelSpec& spec) {
  return {spec.name,   spec.source,           spec.code != nullptr, spec.entry,
          spec.symbol, spec.options->defines, spec.variant,         spec.code ? *spec.code : "",
          spec.params, spec.signature};
}

Strings compile_flags(const CompileOptions& options, std::string_view isa, Language language,
                      bool nvcc, const std::string& root) {
  Strings flags;
  const auto given = [&](Words prefixes) {
    return std::ranges::any_of(options.flags,
                               [&](const auto& f) { return starts_with_any(f, prefixes); });
  };
  if (!given({"-O", "--optimize"})) flags.emplace_back("-O3");
  if (nvcc) flags.emplace_back("-Xcompiler");
  flags.emplace_back("-fPIC");
  const bool is_modern = is_gpu(language) ? !nvcc : language == Language::Halide;
  if ((is_modern || (language != Language::C && !options.packages.empty())) &&
      !given({"-std", "--std"}))
    flags.emplace_back("-std=c++17");
  if (nvcc && !options.packages.empty()) flags.emplace_back("--expt-relaxed-constexpr");
  // A device link optimises only what was compiled for one.
  if (nvcc && given({"-dlto", "--dlink-time-opt"}) && !given({"-rdc", "--relocatable"}))
    flags.emplace_back("-rdc=true");
  for (const std::string& flag : isa.empty() ? Strings() : split_words(find_isa(isa)->flags)) {
    add_host_flag(language, nvcc, flag, flags);
  }
  for (const std::string& dir : options.include_dirs) flags.push_back("-I" + dir);

  for (size_t i = 0; i < options.flags.size(); ++i) {
    const std::string& flag = options.flags[i];
    const size_t path_at = flag.starts_with("-I") ? 2 : 0;
    if (is_one_of(flag, {"-L", "-l", "-z", "-Xlinker", "-cudart", "--cudart"})) {
      ++i;
    } else if (takes_value(flag) && i + 1 < options.flags.size()) {
      append(flags, {flag, options.flags[++i]});
    } else if (std::string_view(flag).substr(path_at).starts_with(root + "/")) {
      flags.push_back(cat(flag.substr(0, path_at), ".", flag.substr(path_at + root.size())));
    } else if ((nvcc && flag.starts_with("-m") && !starts_with_any(flag, {"-m64", "-maxrreg"})) ||
               flag == "-fopenmp") {
      add_host_flag(language, nvcc, flag, flags);  // nvcc would read -m as --machine.
    } else if (!is_link_only(flag)) {
      flags.push_back(flag);
    }
  }
  if (nvcc) drop_overridden(flags);
  return flags;
}

Expected<CompileSetup> compile_setup(Language language, const Strings& flags,
                                     const Toolchain& toolchain, bool is_inline) {
  CompileSetup setup{language, toolchain};
  const bool nvcc = toolchain.family == Family::Nvcc;
  if (nvcc) setup.flags.emplace_back("-forward-unknown-to-host-compiler");
  // Inline code has no folder of its own; its quoted includes start at the manifest's.
  if (is_inline)
    append(setup.flags, nvcc ? Strings{"-Xcompiler", "-iquote."} : Strings{"-iquote."});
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

  return setup;
}

CompileSetup generator_setup(const CompileSetup& setup) {
  return {Language::Cpp, setup.generator, setup.generator_flags};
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
    } else if ((is_link_only(flag) && !contains(flag, "-cudart=")) ||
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

bool needs_device_link(const CompileSetup& setup) {
  bool needed = false;
  for (size_t i = 0; is_gpu(setup.language) && i < setup.flags.size(); ++i) {
    const std::string& flag = setup.flags[i];
    if (flag == "-fno-gpu-rdc") needed = false;
    if (!starts_with_any(flag, {"-rdc", "--relocatable-device-code", "-fgpu-rdc"})) continue;
    needed =
        !flag.ends_with("=false") && (i + 1 == setup.flags.size() || setup.flags[i + 1] != "false");
  }
  return needed;
}

Strings output_flags(const CompileSetup& setup) {
  if (!setup.device_only) return {"-c"};
  const bool ptx = setup.gpu_targets[0].starts_with("compute_");
  if (setup.toolchain.family == Family::Nvcc) return {ptx ? "-ptx" : "-cubin"};
  if (setup.language == Language::Hip)
    return {"--cuda-device-only", "--no-gpu-bundle-output", "-c"};
  return {"--cuda-device-only", ptx ? "-S" : "-c"};
}

bool makes_opaque_objects(const CompileSetup& setup) {
  return setup.device_only || needs_device_link(setup) ||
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
  append(argv, {"-x", nvcc ? "cu" : gnu_language(setup.language)});
  append(argv, output_flags(setup));
  append(argv, {source, "-o", "/dev/null"});
  return argv;
}

std::vector<Strings> preprocessor_passes(const CompileSetup& setup) {
  if (!is_gpu(setup.language)) return {{}};
  const bool nvcc = setup.toolchain.family == Family::Nvcc;
  std::vector<Strings> passes = setup.archs.empty() ? std::vector<Strings>{{}} : setup.archs;
  // nvcc -E shows a device pass. Its host pass differs in this one macro.
  Strings host = passes[0];
  append(host, nvcc ? Strings{"-Xcompiler", "-U__CUDA_ARCH__"} : Strings{"--cuda-host-only"});
  if (!nvcc) {
    for (Strings& pass : passes) pass.emplace_back("--cuda-device-only");
  }
  if (!setup.device_only) passes.insert(passes.begin(), host);
  return passes;
}

}  // namespace kninja

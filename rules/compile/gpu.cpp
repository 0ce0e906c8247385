#include "rules/compile/gpu.h"

#include "rules/source/declarations.h"
#include "toolchains/gpu/hip.h"

namespace kninja {
namespace {

Error check_arch(const Toolchain& toolchain, const std::string& known_as, const std::string& name) {
  if (toolchain.archs.empty() || std::ranges::count(toolchain.archs, known_as) > 0)
    return Error::success();
  return usage_error(cat("'", toolchain.command[0], "' cannot compile for ", name,
                         "; it knows: ", join(toolchain.archs, " "),
                         "\nchoose among those, or install a toolkit that has it"));
}

template <class T>
Expected<T> from_variables(const Environment& environment, Words names,
                           Expected<T> (*parse)(std::string_view)) {
  for (const std::string_view name : names) {
    Expected<T> parsed = parse(variable(environment, name));
    if (!parsed) return usage_error(cat(name, ": ", llvm::toString(parsed.takeError())));
    if (!parsed->empty()) return parsed;
  }
  return T();
}

Expected<Strings> native_gpus(const ArchSource& source, bool nvidia) {
  Strings gpus = source.gpus();
  std::erase_if(gpus, [&](const std::string& gpu) { return gpu.starts_with("sm_") != nvidia; });
  if (!gpus.empty()) return gpus;
  return usage_error(nvidia ? "the arch 'native' needs an NVIDIA GPU, and none was found\nname the "
                              "archs, as in cuda_archs: [8.0, 9.0]"
                            : "the arch 'native' needs an AMD GPU, and none was found\nname the "
                              "archs, as in hip_archs: [gfx90a]");
}

/// As nvcc reads them: machine code for each, and PTX for the newest generation.
std::vector<CudaArch> all_archs(const Toolchain& toolchain, bool major_only) {
  std::vector<CudaArch> archs;
  for (const std::string& id : toolchain.archs) archs.push_back({std::atoi(id.c_str())});
  archs = normalized(archs);
  for (size_t i = archs.size(); major_only && i-- > 1;) {
    if (archs[i].number % 10 != 0) archs.erase(archs.begin() + static_cast<ptrdiff_t>(i));
  }
  for (CudaArch& arch : archs) arch.ptx = arch.number == archs.back().number / 10 * 10;
  return archs;
}

Expected<std::vector<CudaArch>> cuda_archs(std::vector<CudaArch> given, const Toolchain& toolchain,
                                           const ArchSource& source) {
  if (given.empty()) {
    KNINJA_ASSIGN(given,
                  from_variables(source.environment, {"TORCH_CUDA_ARCH_LIST"}, parse_cuda_archs));
  }
  if (given.empty()) {
    KNINJA_ASSIGN(given, from_variables(source.environment, {"CUDAARCHS"}, parse_cmake_cuda_archs));
  }
  std::vector<CudaArch> archs;
  for (const CudaArch& arch : given) {
    if (arch.number == CudaArch::kNative) {
      KNINJA_ASSIGN(const Strings gpus, native_gpus(source, true));
      KNINJA_ASSIGN(const std::vector<CudaArch> found, parse_cuda_archs(join(gpus, " ")));
      append(archs, found);
    } else if (arch.number == CudaArch::kAll || arch.number == CudaArch::kAllMajor) {
      if (toolchain.archs.empty())
        return usage_error("this compiler does not list its archs, so 'all' has no meaning");
      append(archs, all_archs(toolchain, arch.number == CudaArch::kAllMajor));
    } else {
      archs.push_back(arch);
    }
  }
  for (const CudaArch& arch : archs) {
    const int first_with_suffix = arch.suffix == 'a' ? 90 : arch.suffix == 'f' ? 100 : 0;
    const std::string major = std::to_string(arch.number / 10);
    KNINJA_TRY(check_arch(
        toolchain, arch.number < first_with_suffix ? arch.id() : std::to_string(arch.number),
        cat("sm_", arch.id(), " (", major, ".", arch.id().substr(major.size()), ")")));
  }
  return normalized(archs);
}

Expected<Strings> hip_archs(Strings archs, const Toolchain& toolchain, const ArchSource& source) {
  if (archs.empty()) {
    KNINJA_ASSIGN(archs,
                  from_variables(source.environment, {"PYTORCH_ROCM_ARCH"}, parse_hip_archs));
  }
  if (std::erase(archs, "native") > 0) {
    KNINJA_ASSIGN(const Strings gpus, native_gpus(source, false));
    append(archs, gpus);
    sort_unique(archs);
  }
  for (const std::string& arch : archs)
    KNINJA_TRY(check_arch(toolchain, arch.substr(0, arch.find(':')), arch));
  return archs;
}

Error add_cuda_arch(const CudaArch& arch, CompileSetup& setup) {
  const std::string name = "sm_" + arch.id();
  if (arch.sass) setup.gpu_targets.push_back(name);
  if (arch.ptx) setup.gpu_targets.push_back("compute_" + arch.id());
  if (setup.toolchain.family == Family::Nvcc) {
    setup.archs.push_back(gencode_flags(arch));
  } else if (arch.sass || setup.device_only) {
    setup.archs.push_back(
        {"--offload-arch=" + name, cat(arch.ptx ? "--" : "--no-", "cuda-include-ptx=", name)});
  } else {
    return usage_error(
        cat("clang cannot embed PTX without machine code; write ", arch.id(), "+PTX"));
  }
  return Error::success();
}

Expected<std::vector<CompileSetup>> device_setups(const CompileSetup& setup,
                                                  std::vector<CudaArch> archs, LibraryKind kind) {
  if (archs.empty()) {
    KNINJA_ASSIGN(archs, parse_cuda_archs(setup.toolchain.default_arch));
  }
  std::vector<CompileSetup> setups;
  for (const CudaArch& arch : archs) {
    if (kind == LibraryKind::Cubin && !arch.sass)
      return usage_error(
          cat("a cubin is machine code, and compute_", arch.id(), " is not; write sm_", arch.id()));
    for (const bool ptx : {false, true}) {
      if (kind == LibraryKind::Fatbin ? !(ptx ? arch.ptx : arch.sass)
                                      : ptx != (kind == LibraryKind::Ptx))
        continue;
      KNINJA_TRY(add_cuda_arch({arch.number, arch.suffix, !ptx, ptx}, setups.emplace_back(setup)));
    }
  }
  return setups;
}

/// nvcc takes -dlto only with -arch. With a list of archs, each asks for the intermediate form.
void ask_for_lto(CompileSetup& setup) {
  const Command command = command_of(setup);
  if (setup.archs.empty() || !command.last(Meaning::DeviceLto)) return;
  setup.flags = command.words_where(
      [](const Argument& argument) { return argument.meaning != Meaning::DeviceLto; });
  for (Strings& arch : setup.archs) arch[0] = replace_all(arch[0], "code=sm_", "code=lto_");
}

/// Spells nvcc's -arch with -code as -gencode, the one form that the later steps read.
Error join_arch_and_code(CompileSetup& setup) {
  const Command command = command_of(setup);
  const Argument* code = command.last(Meaning::GpuCode);
  if (code == nullptr) return Error::success();
  const auto is_arch = [](const Argument& argument) {
    return argument.meaning == Meaning::GpuArch && argument.name == "-arch";
  };
  std::string arch;
  for (const Argument& argument : command.arguments()) {
    if (is_arch(argument)) arch = argument.value;
  }
  if (!arch.starts_with("compute_")) {
    return usage_error(cat("the flag ", join(code->words, " "),
                           " needs a virtual arch, as in -arch=compute_80\n",
                           "add one, or name the archs under cuda_archs instead"));
  }
  setup.flags = command.words_where([&](const Argument& argument) {
    return !is_arch(argument) && argument.meaning != Meaning::GpuCode;
  });
  for (const std::string& list : command.values(Meaning::GpuCode)) {
    for (const std::string_view target : split(list, ",[]\""))
      setup.flags.push_back(cat("-gencode=arch=", arch, ",code=", target));
  }
  return Error::success();
}

Expected<std::vector<CompileSetup>> cuda_setups(CompileSetup setup, const CompileOptions& options,
                                                LibraryKind kind, const ArchSource& source) {
  if (needs_device_link(setup) && setup.toolchain.family != Family::Nvcc)
    return usage_error("relocatable CUDA code needs nvcc: unset CUDACXX, or drop -fgpu-rdc");
  KNINJA_ASSIGN(const std::vector<CudaArch> archs,
                cuda_archs(options.cuda_archs, setup.toolchain, source));
  if (setup.device_only && command_of(setup).last(Meaning::DeviceLto))
    return usage_error(
        cat("-dlto needs a device link, which a ", kind_name(kind), " library does not have"));
  if (setup.device_only) return device_setups(setup, archs, kind);
  for (const CudaArch& arch : archs) KNINJA_TRY(add_cuda_arch(arch, setup));
  if (archs.empty() && setup.toolchain.family != Family::Nvcc) {
    // clang's own default is older than any toolkit that is still kept.
    KNINJA_ASSIGN(const std::vector<CudaArch> usual,
                  parse_cuda_archs(setup.toolchain.default_arch + "+PTX"));
    KNINJA_TRY(add_cuda_arch(usual[0], setup));
  }
  ask_for_lto(setup);
  return std::vector{std::move(setup)};
}

Expected<std::vector<CompileSetup>> hip_setups(const CompileSetup& setup,
                                               const CompileOptions& options,
                                               const ArchSource& source) {
  KNINJA_ASSIGN(Strings archs, hip_archs(options.hip_archs, setup.toolchain, source));
  if (archs.empty()) archs = {kDefaultHipArch};
  std::vector<CompileSetup> setups;
  for (const std::string& arch : archs) {
    if (setups.empty() || setup.device_only) setups.push_back(setup);
    setups.back().archs.push_back({"--offload-arch=" + arch});
    setups.back().gpu_targets.push_back(arch);
  }
  return setups;
}

}  // namespace

Expected<CompileOptions> with_generator_archs(CompileOptions options, const ArchSource& given) {
  const Environment nothing;
  const bool named = !options.cuda_archs.empty() || !options.hip_archs.empty();
  const ArchSource source{named ? nothing : given.environment, given.gpus};
  KNINJA_ASSIGN(options.cuda_archs, cuda_archs(options.cuda_archs, {}, source));
  KNINJA_ASSIGN(options.hip_archs, hip_archs(options.hip_archs, {}, source));
  if (!options.cuda_archs.empty() || !options.hip_archs.empty()) return options;
  for (const std::string& gpu : source.gpus()) {
    if (!gpu.starts_with("sm_")) options.hip_archs.push_back(gpu);
    if (gpu.starts_with("sm_")) options.cuda_archs.push_back({std::atoi(gpu.c_str() + 3)});
  }
  return options;
}

Expected<std::vector<CompileSetup>> with_gpu_archs(CompileSetup setup,
                                                   const CompileOptions& options, LibraryKind kind,
                                                   const ArchSource& source) {
  setup.device_only = is_device_only(kind);
  KNINJA_TRY(join_arch_and_code(setup));
  const Command command = command_of(setup);
  const Argument* flag = command.last(Meaning::GpuArch);
  if (flag && setup.device_only) {
    return usage_error(cat("a ", kind_name(kind),
                           " library takes its archs from cuda_archs or hip_archs, not from ",
                           join(flag->words, " ")));
  }
  if (setup.language == Language::Cuda && (!flag || !options.cuda_archs.empty()))
    return cuda_setups(std::move(setup), options, kind, source);
  if (setup.language == Language::Hip && (!flag || !options.hip_archs.empty()))
    return hip_setups(setup, options, source);
  return std::vector{std::move(setup)};
}

Expected<Strings> runtime_flags(const CompileSetup& setup, const Strings& flags) {
  Strings runtime = setup.toolchain.runtime_flags;
  if (is_generator(setup.language)) return Strings{"-ldl", "-lpthread"};
  if (setup.language != Language::Cuda) return runtime;
  const Command given(dialect_of(setup.toolchain), flags);
  const Argument* chosen = given.last(Meaning::CudaRuntime);
  const std::string kind = chosen ? chosen->value : "static";
  if (!is_one_of(kind, {"static", "shared", "none"}))
    return usage_error(cat("-cudart takes static, shared or none, not '", kind, "'"));
  const auto at = std::ranges::find(runtime, "-lcudart_static");
  if (needs_device_link(setup)) runtime.insert(at, "-lcudadevrt");
  if (kind != "static") std::erase(runtime, "-lcudart_static");
  if (kind != "shared") return runtime;
  for (const std::string& dir :
       Command(kLinkDialect, setup.toolchain.runtime_flags).values(Meaning::LibraryDir)) {
    if (!dir.ends_with("/stubs")) append(runtime, {"-Xlinker", "-rpath", "-Xlinker", dir});
  }
  runtime.emplace_back("-lcudart");
  return runtime;
}

std::string variant_link_obstacle(const Kernel& kernel) {
  Tokens tokens = tokenize(kernel.text);
  std::erase_if(tokens, [](const Token& token) {
    return token.kind == TokenKind::Directive ||
           is_one_of(token.text,
                     {"__global__", "__device__", "__host__", "__forceinline__", "__noinline__"});
  });
  for (size_t i = 0; i + 1 < tokens.size(); ++i) {
    if (!tokens[i].text.starts_with("__") || !tokens[i].text.ends_with("__") ||
        !tokens[i + 1].is("("))
      continue;
    const size_t end = skip_brackets(tokens, i + 1, tokens.size());
    tokens.erase(tokens.begin() + static_cast<ptrdiff_t>(i),
                 tokens.begin() + static_cast<ptrdiff_t>(end));
    --i;
  }
  for (const Declaration& declaration : find_declarations(tokens, 0, tokens.size())) {
    for (const Name& name : declaration.internal ? std::vector<Name>() : declaration.names) {
      const bool is_class = name.kind == NameKind::Type && tokens[declaration.end - 2].is("}");
      const bool has_code = declaration.body < declaration.end ||
                            (declaration.is_template && name.kind == NameKind::Variable);
      if (name.text != kernel.entry && (is_class || has_code))
        return cat("its builds are relocatable device code, so they would share '", name.text,
                   "'; make it static, or put it in an unnamed namespace");
    }
  }
  return "";
}

}  // namespace kninja

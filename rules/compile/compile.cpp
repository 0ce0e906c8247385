#include "rules/compile/compile.h"

#include "toolchains/cpu/isa.h"
#include "toolchains/flags/lists.h"
#include "toolchains/host/gnu.h"

namespace kninja {
namespace {

/// A manifest may give nvcc's flags to every language. gcc and clang would take these for
/// libraries, or for an entry point.
bool only_looks_like_link_flag(const Argument& argument) {
  if (argument.meaning == Meaning::Library)
    return is_one_of(argument.words[0], {"-lineinfo", "-lto", "-link"});
  if (argument.name != "-e") return false;
  const Command as_nvcc(Dialect::Nvcc, argument.words);
  const Argument& other = as_nvcc.arguments()[0];
  return other.known && other.is_own() && other.name != argument.name;
}

bool is_linkers_input(const Argument& argument) {
  const std::string_view name = file_name(argument.value);
  return argument.meaning == Meaning::Input && (name.ends_with(".a") || name.ends_with(".o") ||
                                                name.ends_with(".so") || contains(name, ".so."));
}

bool is_for_link(const Argument& argument) {
  if (is_linkers_input(argument)) return true;
  return argument.has(kReachesLink) && argument.reaches_host_driver() &&
         !only_looks_like_link_flag(argument);
}

bool is_link_only(const Argument& argument) {
  return argument.meaning == Meaning::CudaRuntime || is_linkers_input(argument) ||
         (argument.receiver == Receiver::Linker && is_for_link(argument));
}

/// One of nvcc's own options for the link, as gcc and clang spell it.
Strings host_link_words(const Argument& argument) {
  if (argument.meaning != Meaning::LinkerWords) {
    return argument.words[0] == argument.name ? Strings{argument.name, argument.value}
                                              : Strings{argument.name + argument.value};
  }
  Strings words;
  for (const std::string& item : options::nvcc_tool_words(argument.value))
    append(words, {"-Xlinker", item});
  return words;
}

void add_host_flag(Language language, bool nvcc, const std::string& flag, Strings& flags) {
  if (is_gpu(language)) flags.emplace_back(nvcc ? "-Xcompiler" : "-Xarch_host");
  flags.push_back(flag);
}

Strings with_path(const Argument& argument, const std::string& path) {
  Strings words = argument.words;
  std::string& last = words.back();
  if (argument.has(kPathValue) && last.ends_with(argument.value))
    last.replace(last.size() - argument.value.size(), std::string::npos, path);
  return words;
}

Strings words_from_root(const Argument& argument, const Roots& roots) {
  return with_path(argument, roots.relative(argument.value));
}

/// gcc takes the last -O and the last -std in silence; nvcc warns of the others.
bool is_overridden(const Command& command, const Argument& argument) {
  const Meaning meaning = argument.meaning;
  if (!argument.is_own() || (meaning != Meaning::Optimize && meaning != Meaning::Standard))
    return false;
  const Argument* end = command.arguments().data() + command.arguments().size();
  return std::any_of(&argument + 1, end, [&](const Argument& later) {
    return later.is_own() && later.meaning == meaning;
  });
}

bool is_relocatable(Language language, const Command& command) {
  const Argument* last = command.last(Meaning::Relocatable);
  return is_gpu(language) && last && last->name != "-fno-gpu-rdc" && last->value != "false";
}

/// The sanitizers of `argument` that no later one turns off. An -fno-sanitize cannot itself go to
/// the link, where it would take the runtime from the library's other kernels.
Strings sanitizers_left_on(const Command& command, const Argument& argument) {
  Strings names = options::split_commas(argument.value);
  const Argument* end = command.arguments().data() + command.arguments().size();
  for (const Argument* later = &argument + 1; later != end; ++later) {
    if (later->meaning != Meaning::Sanitize || later->has(kReachesLink)) continue;
    for (const std::string& name : options::split_commas(later->value))
      std::erase_if(names, [&](const std::string& on) { return name == "all" || name == on; });
  }
  return names;
}

Strings default_flags(const CompileOptions& options, Language language, const Command& command) {
  const bool nvcc = command.dialect() == Dialect::Nvcc;
  // clang's flag for the host pass follows the default, which then still serves the device passes.
  const auto given = [&](Meaning meaning) {
    return std::ranges::any_of(command.arguments(), [&](const Argument& argument) {
      return argument.meaning == meaning &&
             (nvcc ? argument.reaches_host_driver() : argument.is_own());
    });
  };
  Strings flags;
  if (!given(Meaning::Optimize)) flags.emplace_back("-O3");
  if (nvcc) flags.emplace_back("-Xcompiler");
  flags.emplace_back("-fPIC");
  const bool is_modern = is_gpu(language) ? !nvcc : is_generator(language);
  if ((is_modern || (language != Language::C && !options.packages.empty())) &&
      !given(Meaning::Standard))
    flags.emplace_back("-std=c++17");
  if (nvcc && !options.packages.empty()) flags.emplace_back("--expt-relaxed-constexpr");
  // A device link optimises only what was compiled for one.
  if (nvcc && given(Meaning::DeviceLto) && !given(Meaning::Relocatable) && !command.decides("-dc"))
    flags.emplace_back("-rdc=true");
  return flags;
}

/// The -x that a language has when no flag says so.
std::string usual_input_language(const CompileSetup& setup) {
  return setup.toolchain.family == Family::Nvcc ? "cu" : gnu_language(setup.language);
}

/// kninja chooses the input and the output, and would silently overrule these.
Error check_makes_object(const CompileSetup& setup, const Argument& argument) {
  const std::string flag = shell_join(argument.words);
  switch (argument.meaning) {
    case Meaning::Output:
    case Meaning::Preprocess:
    case Meaning::Query:
    case Meaning::CompileText:
      return usage_error(cat("the flag ", flag, " asks for another output than a kernel's object\n",
                             "remove it; a library's 'kind' says what is built, and -save-temps ",
                             "keeps the compiler's intermediate files"));
    case Meaning::Language:
      if (is_one_of(argument.value, {"none", usual_input_language(setup)}) ||
          (setup.language == Language::C && argument.value.starts_with("assembler")))
        return Error::success();
      return usage_error(cat("the flag ", flag, " does not suit a ", language_name(setup.language),
                             " kernel\nremove it, and give the kernel a 'language'"));
    default:
      return Error::success();
  }
}

/// With -MMD a compiler would leave system headers out of the list that kninja reads.
void take_depfile_options(const Command& command, CompileSetup& setup) {
  Strings& program = setup.toolchain.command;
  const Strings preset = preset_flags(setup.toolchain);
  if (const Command fixed(command.dialect(), preset); fixed.first_with(kShapesDepfile)) {
    program.resize(program.size() - preset.size());
    append(program, fixed.words_where([](const Argument& a) { return !a.has(kShapesDepfile); }));
  }
  const auto is_asked = [](const Argument& argument) {
    return argument.has(kShapesDepfile) && argument.meaning != Meaning::Other;
  };
  if (std::ranges::any_of(command.arguments(), [&](const Argument& argument) {
        return is_asked(argument) && argument.has(kWritesFile);
      }))
    setup.depfile_flags = command.words_where(is_asked);
}

/// nvcc -E shows a device pass. Its host pass lacks these macros.
std::string without_device_macros(const CompileSetup& setup) {
  std::string flags =
      "-U__CUDA_ARCH__,-U__CUDA_ARCH_SPECIFIC__,-U__CUDA_ARCH_FAMILY_SPECIFIC__,"
      "-UCUDA_DOUBLE_MATH_FUNCTIONS";
  for (const std::string& target : setup.gpu_targets) {
    std::string number = target;
    std::erase_if(number, std::not_fn(is_digit));
    if (target.ends_with('a')) flags += cat(",-U__CUDA_ARCH_FEAT_SM", number, "_ALL");
  }
  return flags;
}

}  // namespace

std::vector<Macro> Kernel::macros() const {
  std::vector<Macro> all = defines;
  append(all, variant);
  return all;
}

Kernel kernel_of(const KernelSpec& spec) {
  return {spec.name,   spec.source,           spec.code != nullptr, spec.entry,
          spec.symbol, spec.options->defines, spec.variant,         spec.code,
          spec.params, spec.signature};
}

Dialect dialect_of(const Toolchain& toolchain) {
  return toolchain.family == Family::Nvcc  ? Dialect::Nvcc
         : toolchain.family == Family::Gcc ? Dialect::Gcc
                                           : Dialect::Clang;
}

Command command_of(const CompileSetup& setup) { return {dialect_of(setup.toolchain), setup.flags}; }

Strings preset_flags(const Toolchain& toolchain) {
  const Strings& command = toolchain.command;
  const auto is_flag = [](const std::string& word) { return starts_with_any(word, {"-", "@"}); };
  return {std::ranges::find_if(command, is_flag), command.end()};
}

Command whole_command_of(const CompileSetup& setup) {
  Strings words = preset_flags(setup.toolchain);
  append(words, setup.flags);
  return {dialect_of(setup.toolchain), words};
}

Strings compile_flags(const CompileOptions& options, std::string_view isa, Language language,
                      Dialect dialect, const Roots& roots, const Strings& preset) {
  const bool nvcc = dialect == Dialect::Nvcc;
  Strings chosen = preset;
  append(chosen, options.flags);
  Strings flags = default_flags(options, language, {dialect, chosen});
  for (const std::string& flag : isa.empty() ? Strings() : split_words(find_isa(isa)->flags)) {
    add_host_flag(language, nvcc, flag, flags);
  }
  for (const std::string& dir : options.include_dirs)
    flags.push_back("-I" + (nvcc ? options::nvcc_item(dir) : dir));

  const Command command(dialect, options.flags);
  for (const Argument& argument : command.arguments()) {
    if (is_link_only(argument) || (nvcc && is_overridden(command, argument))) continue;
    // nvcc is probed without the flag that has it forward these.
    const bool is_for_host =
        (nvcc && argument.for_host && (argument.has(kChoosesCpu) || argument.has(kChoosesTools))) ||
        (argument.name == "-fopenmp" && argument.value.empty());
    if (is_for_host && argument.via.empty()) {
      for (const std::string& word : words_from_root(argument, roots))
        add_host_flag(language, nvcc, word, flags);
    } else if (argument.meaning == Meaning::Compile) {
      // nvcc's -dc and -dw are -c with one of these.
      if (argument.name != "-c")
        flags.emplace_back(argument.name == "-dc" ? "-rdc=true" : "-rdc=false");
    } else if (nvcc && argument.is_own() && argument.meaning == Meaning::Undefine) {
      // A cache may hold objects under the key of "-U X" for which X was still defined.
      flags.push_back("-U" + argument.value);
    } else {
      append(flags, words_from_root(argument, roots));
    }
  }
  return flags;
}

Strings with_absolute_path(const Argument& argument, const std::string& folder) {
  // The first is searched for, and the second starts from the system root.
  const bool stays = argument.meaning == Meaning::ForcedInclude ||
                     argument.meaning == Meaning::ForcedMacros ||
                     starts_with_any(argument.value, {"=", "$SYSROOT"}) || argument.value.empty();
  return stays ? argument.words : with_path(argument, join_path(folder, argument.value));
}

Expected<CompileSetup> compile_setup(Language language, const Strings& flags,
                                     const Toolchain& toolchain, bool is_inline) {
  CompileSetup setup{language, toolchain};
  const bool nvcc = toolchain.family == Family::Nvcc;
  if (nvcc) setup.flags.emplace_back("-forward-unknown-to-host-compiler");
  // Inline code has no folder of its own; its quoted includes start at the manifest's.
  if (is_inline)
    append(setup.flags, nvcc ? Strings{"-Xcompiler", "-iquote."} : Strings{"-iquote."});
  const Command command(dialect_of(toolchain), flags);
  take_depfile_options(command, setup);
  for (const Argument& argument : command.arguments()) {
    KNINJA_TRY(check_makes_object(setup, argument));
    if (argument.has(kShapesDepfile) ||
        (argument.via.empty() && argument.meaning == Meaning::Color) ||
        (argument.meaning == Meaning::Language && !argument.value.starts_with("assembler")))
      continue;
    append(argument.has(kNoEffect) ? setup.unkeyed_flags : setup.flags, argument.words);
  }
  return setup;
}

std::string input_language(const CompileSetup& setup) {
  if (setup.language != Language::C) return usual_input_language(setup);
  const Strings named = command_of(setup).values(Meaning::Language);
  return named.empty() ? usual_input_language(setup) : named.back();
}

CompileSetup generator_setup(const CompileSetup& setup) {
  return {Language::Cpp, setup.generator, setup.generator_flags};
}

Strings link_flags_among(const Command& command) {
  Strings chosen;
  for (const Argument& argument : command.arguments()) {
    if (!is_for_link(argument)) continue;
    if (argument.meaning == Meaning::Sanitize) {
      if (const Strings names = sanitizers_left_on(command, argument); !names.empty())
        chosen.push_back("-fsanitize=" + join(names, ","));
    } else if (command.dialect() == Dialect::Nvcc && argument.is_own()) {
      append(chosen, host_link_words(argument));
    } else {
      append(chosen, argument.via.empty() ? argument.words : argument.carried);
    }
  }
  return chosen;
}

bool needs_device_link(const CompileSetup& setup) {
  return is_gpu(setup.language) && is_relocatable(setup.language, whole_command_of(setup));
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
  const Command command = command_of(setup);
  return setup.device_only || needs_device_link(setup) ||
         std::ranges::any_of(command.arguments(), [](const Argument& argument) {
           return argument.meaning == Meaning::Lto || argument.name == "-m32";
         });
}

std::vector<Macro> macros_alone(const CompileSetup& setup, const Kernel& kernel) {
  return macros_alone(kernel.entry != kernel.symbol && makes_opaque_objects(setup), kernel);
}

std::vector<Macro> macros_alone(bool has_opaque_object, const Kernel& kernel) {
  std::vector<Macro> macros = kernel.macros();
  if (has_opaque_object && kernel.entry != kernel.symbol) {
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
  append(argv, {"-x", input_language(setup)});
  append(argv, output_flags(setup));
  append(argv, {source, "-o", "/dev/null"});
  return argv;
}

std::vector<Strings> preprocessor_passes(const CompileSetup& setup) {
  if (!is_gpu(setup.language)) return {{}};
  const bool nvcc = setup.toolchain.family == Family::Nvcc;
  std::vector<Strings> passes = setup.archs.empty() ? std::vector<Strings>{{}} : setup.archs;
  Strings host = passes[0];
  append(host,
         nvcc ? Strings{"-Xcompiler", without_device_macros(setup)} : Strings{"--cuda-host-only"});
  if (!nvcc) {
    for (Strings& pass : passes) pass.emplace_back("--cuda-device-only");
  }
  if (!setup.device_only) passes.insert(passes.begin(), host);
  return passes;
}

}  // namespace kninja

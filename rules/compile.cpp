#include "rules/compile.h"

#include "toolchains/flags/lists.h"
#include "toolchains/gnu.h"
#include "toolchains/isa.h"

namespace kninja {
namespace {

/// A manifest may give nvcc's flags to every language. gcc and clang would take these for
/// libraries.
bool only_looks_like_library(const Argument& argument) {
  return argument.meaning == Meaning::Library &&
         is_one_of(argument.words[0], {"-lineinfo", "-lto", "-link"});
}

bool is_for_link(const Argument& argument) {
  return argument.has(kReachesLink) && argument.reaches_host_driver() &&
         !only_looks_like_library(argument);
}

bool is_link_only(const Argument& argument) {
  return argument.meaning == Meaning::CudaRuntime ||
         (argument.receiver == Receiver::Linker && is_for_link(argument));
}

/// One of nvcc's own options for the link, as gcc and clang spell it.
Strings host_link_words(const Argument& argument) {
  if (argument.meaning != Meaning::LinkerWords) {
    return argument.words[0] == argument.name ? Strings{argument.name, argument.value}
                                              : Strings{argument.name + argument.value};
  }
  Strings words;
  for (const std::string& item : options::split_nvcc_list(argument.value))
    append(words, {"-Xlinker", options::nvcc_item_value(item)});
  return words;
}

void add_host_flag(Language language, bool nvcc, const std::string& flag, Strings& flags) {
  if (is_gpu(language)) flags.emplace_back(nvcc ? "-Xcompiler" : "-Xarch_host");
  flags.push_back(flag);
}

/// The argument's words, with a path that ends them spelled from the root.
Strings words_from_root(const Argument& argument, const Roots& roots) {
  Strings words = argument.words;
  std::string& last = words.back();
  if (argument.has(kPathValue) && last.ends_with(argument.value)) {
    last.replace(last.size() - argument.value.size(), std::string::npos,
                 roots.relative(argument.value));
  }
  return words;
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

Strings compile_flags(const CompileOptions& options, std::string_view isa, Language language,
                      bool nvcc, const Roots& roots) {
  // Only a probe tells gcc from clang, and they agree on all that is asked here.
  const Command command(nvcc ? Dialect::Nvcc : Dialect::Clang, options.flags);
  const auto given = [&](Meaning meaning) {
    return std::ranges::any_of(command.arguments(), [&](const Argument& argument) {
      return argument.meaning == meaning && argument.reaches_host_driver();
    });
  };
  Strings flags;
  if (!given(Meaning::Optimize)) flags.emplace_back("-O3");
  if (nvcc) flags.emplace_back("-Xcompiler");
  flags.emplace_back("-fPIC");
  const bool is_modern = is_gpu(language) ? !nvcc : language == Language::Halide;
  if ((is_modern || (language != Language::C && !options.packages.empty())) &&
      !given(Meaning::Standard))
    flags.emplace_back("-std=c++17");
  if (nvcc && !options.packages.empty()) flags.emplace_back("--expt-relaxed-constexpr");
  // A device link optimises only what was compiled for one.
  if (nvcc && given(Meaning::DeviceLto) && !given(Meaning::Relocatable))
    flags.emplace_back("-rdc=true");
  for (const std::string& flag : isa.empty() ? Strings() : split_words(find_isa(isa)->flags)) {
    add_host_flag(language, nvcc, flag, flags);
  }
  for (const std::string& dir : options.include_dirs)
    flags.push_back("-I" + (nvcc ? options::nvcc_item(dir) : dir));

  for (const Argument& argument : command.arguments()) {
    if (is_link_only(argument) || (nvcc && is_overridden(command, argument))) continue;
    // nvcc is probed without the flag that has it forward these.
    const bool is_for_host =
        (nvcc && argument.for_host && (argument.has(kChoosesCpu) || argument.has(kChoosesTools))) ||
        (argument.name == "-fopenmp" && argument.value.empty());
    if (is_for_host && argument.via.empty()) {
      for (const std::string& word : words_from_root(argument, roots))
        add_host_flag(language, nvcc, word, flags);
    } else if (nvcc && argument.is_own() && argument.meaning == Meaning::Undefine) {
      // A cache may hold objects under the key of "-U X" for which X was still defined.
      flags.push_back("-U" + argument.value);
    } else {
      append(flags, words_from_root(argument, roots));
    }
  }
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
  const Command command(dialect_of(toolchain), flags);
  for (const Argument& argument : command.arguments()) {
    const bool is_direct = argument.via.empty();
    if (is_direct && argument.value.empty() &&
        is_one_of(argument.name,
                  {"--coverage", "-fprofile-arcs", "-ftest-coverage", "-gsplit-dwarf"})) {
      return usage_error(
          cat("the flag ", argument.words[0],
              " is not supported: it writes files beside the object, which are not kept"));
    }
    if (is_direct && argument.meaning == Meaning::Color) continue;
    append(argument.has(kNoEffect) ? setup.unkeyed_flags : setup.flags, argument.words);
  }
  return setup;
}

CompileSetup generator_setup(const CompileSetup& setup) {
  return {Language::Cpp, setup.generator, setup.generator_flags};
}

Strings link_flags_among(const Command& command) {
  Strings chosen;
  for (const Argument& argument : command.arguments()) {
    if (!is_for_link(argument)) continue;
    if (command.dialect() == Dialect::Nvcc && argument.is_own()) {
      append(chosen, host_link_words(argument));
    } else {
      append(chosen, argument.via.empty() ? argument.words : argument.carried);
    }
  }
  return chosen;
}

bool needs_device_link(const CompileSetup& setup) {
  return is_gpu(setup.language) && is_relocatable(setup.language, command_of(setup));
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
  return setup.device_only || is_relocatable(setup.language, command) ||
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

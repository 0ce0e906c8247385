#include "driver/plan/setups.h"

#include "driver/base/gpus.h"
#include "driver/base/project_roots.h"
#include "driver/plan/flag_inputs.h"
#include "driver/plan/presets.h"
#include "rules/generate/generator.h"
#include "rules/link/link_flags.h"
#include "toolchains/cpu/isa.h"
#include "toolchains/flags/choices.h"
#include "toolchains/generators/generator.h"

namespace kninja {
namespace {

void add_tool(const Tool& tool, KeyParts& parts, CompileJob& job) {
  append(parts, tool.parts);
  job.declared.insert(tool.declared.begin(), tool.declared.end());
}

std::string_view assembly_of(const KernelSpec& kernel) {
  return kernel.language == Language::C ? assembly_language(kernel.source) : "";
}

/// Those of the flags that come with a compiler's name which are not about finding its programs.
/// The probe has seen to those, and another compiler may drive the link.
Command preset_command(const Toolchain& toolchain) {
  const Command preset(dialect_of(toolchain), preset_flags(toolchain));
  return {preset.dialect(), preset.words_where([](const Argument& argument) {
            return !argument.has(kChoosesTools);
          })};
}

/// All of `options` that a setup depends on.
std::string shared_part(const CompileOptions& options) {
  return encode(options.include_dirs, options.flags, options.generator_flags, options.isas,
                options.packages, options.cuda_archs, options.hip_archs);
}

}  // namespace

SetupMaker::SetupMaker(const JobContext& context, const Environment& environment,
                       ToolchainFinder& toolchains, DigestCache& digests)
    : context_(context),
      environment_(environment),
      roots_(find_roots(context.root, environment)),
      toolchains_(toolchains),
      digests_(digests),
      archs_{environment, [this, &environment] {
               if (!gpus_) gpus_ = find_gpus(environment);
               return *gpus_;
             }} {}

Expected<Digest> SetupMaker::digest_of_source(const std::string& path) {
  KNINJA_ASSIGN(const FileState state, digests_.state_of(join_path(context_.root, path)));
  return state.digest;
}

Error SetupMaker::declare_named_files(const Command& command, KeyParts& parts,
                                      DeclaredFiles& declared) {
  const Strings written = linker_side_files(command);
  for (const Argument& argument : command.arguments()) {
    for (const std::string& path : possible_inputs(argument)) {
      const std::string full = join_path(context_.root, path);
      if (path.starts_with('-') || std::ranges::count(written, path) > 0 ||
          declared.contains(full) || !is_file(full))
        continue;
      KNINJA_ASSIGN(const FileState state, digests_.state_of(full));
      parts.push_back({"file " + path, {state.digest.hex()}});
      declared[full] = state.stamp;
      if (argument.meaning != Meaning::ResponseFile && !contains(argument.words.back(), "@" + path))
        continue;
      const Strings held = split_words(read_if_present(full).value_or(""));
      KNINJA_TRY(declare_named_files({command.dialect(), held}, parts, declared));
    }
  }
  return Error::success();
}

/// With all that its flags stand for written out, so that the rules see every flag.
Expected<SetupMaker::FullOptions> SetupMaker::full_options(const KernelSpec& kernel) {
  FullOptions options{*kernel.options};
  for (const std::string& name : options.packages) {
    KNINJA_ASSIGN(const Tool* package, toolchains_.get_package(name));
    append(options.include_dirs, package->toolchain.include_dirs);
  }
  KNINJA_ASSIGN(const bool nvcc, toolchains_.is_nvcc(kernel.language));
  const auto opened = [&](const Strings& flags) {
    return open_flag_files(likely_dialect(flags), flags, context_.root);
  };
  if (!nvcc) options.flags = opened(options.flags);
  if (!is_generator(kernel.language)) {
    KNINJA_ASSIGN(options.command, toolchains_.command_for(kernel.language));
    settle_presets(kernel.language, environment_, context_.root, options.command, options.flags);
  }
  if (nvcc) options.flags = with_nvcc_variables(options.flags, context_.root, environment_);
  options.generator_flags = opened(options.generator_flags);
  for (const Strings& flags : {options.flags, options.generator_flags})
    KNINJA_TRY(
        check_flag_values({nvcc ? Dialect::Nvcc : likely_dialect(flags), flags}, kernel.name));
  // First, so that the user's -x assembler-with-cpp prevails over the suffix.
  if (const std::string_view assembly = assembly_of(kernel); !assembly.empty())
    options.flags.insert(options.flags.begin(), {"-x", std::string(assembly)});
  return options;
}

/// A list may name the ISAs of several machines. Only the compiler knows which it builds for.
Expected<Strings> SetupMaker::isas_of(const KernelSpec& kernel, const FullOptions& options) {
  Strings isas = options.isas;
  if (isas.empty()) return Strings{""};
  if (isas.size() == 1 && find_isa(isas[0])->machine.empty()) return isas;
  KNINJA_ASSIGN(const CompileJob plain, make_job(kernel, options, ""));
  const Toolchain& toolchain = plain.setup.toolchain;
  std::erase_if(isas,
                [&](const std::string& name) { return !find_isa(name)->suits(toolchain.machine); });
  if (isas.empty()) {
    return usage_error(
        cat(kernel.name, ": the isa ", join(options.isas, ", "), " is not for ", toolchain.machine,
            ", which '", toolchain.command[0],
            "' builds for\nadd one that is, or set CC and CXX to a cross compiler, such as ",
            find_isa(options.isas[0])->machine, "-linux-gnu-gcc"));
  }
  if (options.isas.size() > 1 && !is_one_of(toolchain.machine, {"x86_64", "aarch64"}))
    return usage_error(cat(kernel.name, ": a list of ISAs works on x86_64 and aarch64, not on ",
                           toolchain.machine, "\nname one isa"));
  return isas;
}

Expected<CompileJob> SetupMaker::make_job(const KernelSpec& kernel, const FullOptions& options,
                                          const std::string& isa) {
  // What goes with a generator's output is C.
  const Language language = is_generator(kernel.language) ? Language::C : kernel.language;
  KNINJA_ASSIGN(const bool nvcc, toolchains_.is_nvcc(language));
  const auto flags_for = [&](Dialect dialect, const Strings& preset) {
    const Command all(dialect, compile_flags(options, isa, language, dialect, roots_, preset));
    // Variants and ISAs define the same names, and only machine code can have them made private.
    const bool needs_machine_code = !kernel.variant.empty() || options.isas.size() > 1 ||
                                    is_generator(kernel.language) || !assembly_of(kernel).empty();
    const Strings flags = all.words_where([&](const Argument& argument) {
      return argument.meaning != Meaning::Lto || !needs_machine_code;
    });
    return is_generator(kernel.language) ? tool_choosing_flags(Command(dialect, flags)) : flags;
  };
  KNINJA_ASSIGN(const Tool* tool,
                toolchains_.get(Role::Compiler, language,
                                flags_for(nvcc ? Dialect::Nvcc : likely_dialect(options.flags), {}),
                                is_gpu(language) ? "" : isa, options.command));
  // Only now is it known whether gcc or clang reads them, and which flags come with its name.
  const Dialect dialect = dialect_of(tool->toolchain);
  Strings flags =
      flags_for(dialect, open_flag_files(dialect, preset_flags(tool->toolchain), context_.root));
  if (options.isas.size() > 1 && !nvcc &&
      Command(dialect, tool->toolchain.command).last(Meaning::Lto))
    flags.emplace_back("-fno-lto");
  if (!isa.empty() && !is_gpu(language)) {
    const Strings macros = isa_macros(*find_isa(isa), tool->toolchain);
    flags.insert(flags.begin(), macros.begin(), macros.end());
  }
  CompileJob job{context_, {}, tool->parts, tool->declared};
  job.context.tool_environment = tool->environment;
  if (nvcc) reduce_nvcc_variables(context_.root, job.context.tool_environment);
  Expected<CompileSetup> setup =
      compile_setup(kernel.language, flags, tool->toolchain, kernel.code != nullptr);
  if (!setup) return usage_error(cat(kernel.name, ": ", llvm::toString(setup.takeError())));
  job.setup = std::move(*setup);
  job.setup.debug_root = debug_root(job.setup, context_.root, context_.reproducible);
  return job;
}

Error SetupMaker::add_generator(const KernelSpec& kernel, const CompileOptions& options,
                                CompileJob& job) {
  const GeneratorRules& rules = generator_rules(kernel.language);
  CompileSetup& setup = job.setup;
  Strings flags;
  if (is_python(kernel.language)) {
    for (const std::string& dir : options.include_dirs) flags.push_back("-I" + dir);
  } else {
    // It runs once for each variant, and nearly all of that time is spent within its library.
    CompileOptions own{.include_dirs = options.include_dirs, .flags = {"-O0"}};
    append(own.flags, options.generator_flags);
    flags = compile_flags(own, "", kernel.language, likely_dialect(own.flags), roots_);
  }
  KNINJA_ASSIGN(const Tool* tool, toolchains_.get(Role::Compiler, kernel.language, flags));
  add_tool(*tool, job.generator_parts, job);
  job.context.tool_environment.insert(tool->environment.begin(), tool->environment.end());
  setup.generator = tool->toolchain;
  if (rules.add_cpu_features != nullptr) rules.add_cpu_features(setup.toolchain.cpu_features);
  if (!is_python(kernel.language)) {
    KNINJA_ASSIGN(const Tool* package,
                  toolchains_.get_package(generator_package(kernel.language).name));
    add_tool(*package, job.generator_parts, job);
    append(setup.generator.files, package->toolchain.files);
    setup.generator.runtime_flags = package->toolchain.runtime_flags;
    setup.generator.tool_dir = package->toolchain.tool_dir;
    KNINJA_TRY(declare_named_files({dialect_of(setup.generator), flags}, job.generator_parts,
                                   job.declared));
    append(flags, {"-isystem", package->toolchain.include_dirs.at(0)});
    KNINJA_ASSIGN(const CompileSetup compile,
                  compile_setup(Language::Cpp, flags, setup.generator, kernel.code != nullptr));
    flags = compile.flags;
  }
  if (rules.gpu_targets != nullptr) {
    KNINJA_ASSIGN(const CompileOptions settled, with_generator_archs(options, archs_));
    KNINJA_ASSIGN(setup.gpu_targets, rules.gpu_targets(settled));
  }
  setup.generator_flags = flags;
  job.generator_parts.push_back({"the generator's flags", flags});
  append(job.setup_parts, job.generator_parts);
  job.generator_parts.push_back({kRulesPart, {std::string(kRulesVersion)}});
  return Error::success();
}

Expected<size_t> SetupMaker::add_setup(CompileJob job) {
  const CompileSetup& setup = job.setup;
  Strings archs = setup.archs.empty() ? setup.gpu_targets : Strings();
  for (const Strings& arch : setup.archs) append(archs, arch);
  append(job.setup_parts, {{kRulesPart, {std::string(kRulesVersion)}},
                           {"language", {std::string(language_name(setup.language))}},
                           {"compiler arguments",
                            {setup.toolchain.command.begin() + 1, setup.toolchain.command.end()}},
                           {kFlagsPart, setup.flags},
                           {"archs", archs},
                           {"output", output_flags(setup)}});
  for (const Command& command : {preset_command(setup.toolchain), command_of(setup)})
    KNINJA_TRY(declare_named_files(command, job.setup_parts, job.declared));
  const Command whole = whole_command_of(setup);
  job.uncached_reason = hidden_inputs_reason(whole, context_.root);
  for (const KeyPart& part :
       KeyParts{{"why it is not cached", {describe(job.uncached_reason)}},
                {"the depfile", {shell_join(setup.depfile_flags)}},
                {"the project's folder", {depends_on_place(whole) ? context_.root : ""}},
                {"the folder in debug information",
                 {setup.debug_root == "." ? "" : setup.debug_root + "/"}}}) {
    if (!part.values[0].empty()) job.setup_parts.push_back(part);
  }
  const RecipeKey key = make_key(job.setup_parts);
  const auto [entry, is_new] = setup_of_key_.emplace(key, setups.size());
  if (is_new) {
    setups.push_back(std::move(job));
    keys.push_back(key);
  }
  return entry->second;
}

Expected<const std::vector<Build>*> SetupMaker::builds_of(const KernelSpec& kernel,
                                                          LibraryKind kind) {
  // Kernels with macros of their own have options of their own, and still share their setups.
  const auto [known, is_first] = shared_parts_.try_emplace(kernel.options);
  if (is_first) known->second = digest_of(shared_part(*kernel.options));
  const auto [entry, is_new] = builds_.try_emplace(
      {known->second, kernel.language, assembly_of(kernel), kernel.code != nullptr,
       kernel.variant.empty(), is_device_only(kind) ? kind : LibraryKind::Shared});
  std::vector<Build>& builds = entry->second;
  if (!is_new) return &builds;

  KNINJA_ASSIGN(const FullOptions options, full_options(kernel));
  KNINJA_ASSIGN(Strings isas, isas_of(kernel, options));
  // Device code is the same whatever the CPU, so its host code takes the least demanding ISA.
  const bool dispatched =
      options.isas.size() > 1 && !is_gpu(kernel.language) && !generates_gpu_code(kernel.language);
  if (!dispatched) isas.resize(1);
  for (const std::string& isa : isas) {
    KNINJA_ASSIGN(CompileJob job, make_job(kernel, options, isa));
    if (is_generator(kernel.language)) KNINJA_TRY(add_generator(kernel, options, job));
    KNINJA_ASSIGN(const std::vector<CompileSetup> for_archs,
                  with_gpu_archs(job.setup, options, kind, archs_));
    for (const CompileSetup& setup : for_archs) {
      job.setup = setup;
      Build& build = builds.emplace_back();
      KNINJA_ASSIGN(build.setup, add_setup(job));
      KNINJA_ASSIGN(build.runtime_flags, runtime_flags(setup, options.flags));
      // What hipcc adds to its clang is no choice of the user's.
      if (setup.language != Language::Hip)
        build.link_flags = link_flags_among(preset_command(setup.toolchain));
      append(build.link_flags, link_flags_among({dialect_of(setup.toolchain), options.flags}));
      build.aux = aux_needs(setup);
      build.needs_device_link = !setup.device_only && needs_device_link(setup);
      build.label = setup.device_only ? setup.gpu_targets[0] : dispatched ? isa : "";
      build.group = {setup.toolchain.cpu_features, dispatched ? isas : Strings(),
                     dispatched ? isa : ""};
    }
  }
  return &builds;
}

}  // namespace kninja

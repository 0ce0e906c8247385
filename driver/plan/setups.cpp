#include "driver/plan/setups.h"

#include "driver/base/gpus.h"
#include "driver/base/project_roots.h"
#include "rules/generate/halide.h"
#include "toolchains/flags/choices.h"
#include "toolchains/isa.h"
#include "toolchains/packages.h"

namespace kninja {
namespace {

/// What goes with a generator's output is C.
Language compiled_language(Language language) {
  return is_generator(language) ? Language::C : language;
}

void add_tool(const Tool& tool, KeyParts& parts, CompileJob& job) {
  append(parts, tool.parts);
  job.declared.insert(tool.declared.begin(), tool.declared.end());
}

/// No table knows what a linker's or a plugin's options read, so any piece of a word may be a file.
Strings possible_inputs(const Argument& argument) {
  const Meaning meaning = argument.meaning;
  if (argument.has(kWritesFile) || meaning == Meaning::Define || meaning == Meaning::IncludeDir ||
      meaning == Meaning::Library || meaning == Meaning::LibraryDir)
    return {};
  Strings paths;
  for (const std::string& word : argument.words) {
    if (contains(word, "-Map")) return {};  // The linker writes it.
    for (const std::string_view piece : split(word, "=,@")) paths.emplace_back(piece);
    append(paths, {word, word.substr(word.find_first_of("=@") + 1)});
  }
  paths.push_back(argument.value);
  return paths;
}

/// All of `options` that a setup depends on.
std::string shared_part(const CompileOptions& options) {
  Strings archs = options.hip_archs;
  for (const CudaArch& arch : options.cuda_archs) append(archs, gencode_flags(arch));
  return encode(options.include_dirs, options.flags, options.generator_flags, options.isas,
                options.packages, archs);
}

}  // namespace

SetupMaker::SetupMaker(const JobContext& context, const Environment& environment, Toolbox& toolbox,
                       DigestCache& digests)
    : context_(context),
      roots_(find_roots(context.root, environment)),
      toolbox_(toolbox),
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
  for (const Argument& argument : command.arguments()) {
    for (const std::string& path : possible_inputs(argument)) {
      const std::string full = join_path(context_.root, path);
      if (path.starts_with('-') || declared.contains(full) || !is_file(full)) continue;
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

/// A list may name the ISAs of several machines. Only the compiler knows which it builds for.
Expected<Strings> SetupMaker::isas_of(const KernelSpec& kernel, const CompileOptions& options) {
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

Expected<CompileJob> SetupMaker::make_job(const KernelSpec& kernel, const CompileOptions& options,
                                          const std::string& isa) {
  const Language language = compiled_language(kernel.language);
  KNINJA_ASSIGN(const bool nvcc, toolbox_.is_nvcc(language));
  const Dialect dialect = nvcc ? Dialect::Nvcc : Dialect::Clang;
  Strings flags = compile_flags(options, isa, language, nvcc, roots_);
  // Variants and ISAs define the same names, and only machine code can have them made private.
  if (!kernel.variant.empty() || options.isas.size() > 1 || is_generator(kernel.language)) {
    flags = Command(dialect, flags).words_where([](const Argument& argument) {
      return argument.meaning != Meaning::Lto;
    });
  }
  if (is_generator(kernel.language)) flags = tool_choosing_flags(Command(dialect, flags));
  KNINJA_ASSIGN(const Tool* tool,
                toolbox_.get(Role::Compiler, language, flags, is_gpu(language) ? "" : isa));
  if (options.isas.size() > 1 && !nvcc &&
      Command(dialect, tool->toolchain.command).last(Meaning::Lto))
    flags.emplace_back("-fno-lto");
  if (!isa.empty() && !is_gpu(language)) {
    const Strings macros = isa_macros(*find_isa(isa), tool->toolchain);
    flags.insert(flags.begin(), macros.begin(), macros.end());
  }
  CompileJob job{context_, {}, tool->parts, tool->declared};
  job.context.tool_environment = tool->environment;
  KNINJA_ASSIGN(job.setup,
                compile_setup(kernel.language, flags, tool->toolchain, kernel.code != nullptr));
  return job;
}

Error SetupMaker::add_generator(const KernelSpec& kernel, CompileJob& job) {
  CompileSetup& setup = job.setup;
  const CompileOptions& options = *kernel.options;
  Strings flags;
  if (is_python(kernel.language)) {
    for (const std::string& dir : options.include_dirs) flags.push_back("-I" + dir);
  } else {
    // It runs once for each variant, and nearly all of that time is spent within libHalide.
    CompileOptions own{.include_dirs = options.include_dirs, .flags = {"-O0"}};
    append(own.flags, options.generator_flags);
    flags = compile_flags(own, "", kernel.language, false, roots_);
  }
  KNINJA_ASSIGN(const Tool* tool, toolbox_.get(Role::Compiler, kernel.language, flags));
  add_tool(*tool, job.generator_parts, job);
  job.context.tool_environment.insert(tool->environment.begin(), tool->environment.end());
  setup.generator = tool->toolchain;
  if (is_halide(kernel.language)) add_halide_features(setup.toolchain.cpu_features);
  if (!is_python(kernel.language)) {
    KNINJA_ASSIGN(const Tool* halide, toolbox_.get_package(kHalide));
    add_tool(*halide, job.generator_parts, job);
    append(setup.generator.files, halide->toolchain.files);
    setup.generator.runtime_flags = halide->toolchain.runtime_flags;
    setup.generator.tool_dir = halide->toolchain.tool_dir;
    KNINJA_TRY(declare_named_files({dialect_of(setup.generator), flags}, job.generator_parts,
                                   job.declared));
    append(flags, {"-isystem", halide->toolchain.include_dirs.at(0)});
    KNINJA_ASSIGN(const CompileSetup compile,
                  compile_setup(Language::Cpp, flags, setup.generator, kernel.code != nullptr));
    flags = compile.flags;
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
                           {"flags", setup.flags},
                           {"archs", archs},
                           {"output", output_flags(setup)}});
  KNINJA_TRY(declare_named_files(command_of(setup), job.setup_parts, job.declared));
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
      {known->second, kernel.language, kernel.code != nullptr, kernel.variant.empty(),
       is_device_only(kind) ? kind : LibraryKind::Shared});
  std::vector<Build>& builds = entry->second;
  if (!is_new) return &builds;

  CompileOptions options = *kernel.options;
  for (const std::string& name : options.packages) {
    KNINJA_ASSIGN(const Tool* package, toolbox_.get_package(name));
    append(options.include_dirs, package->toolchain.include_dirs);
  }
  KNINJA_ASSIGN(Strings isas, isas_of(kernel, options));
  // Device code is the same whatever the CPU, so its host code takes the least demanding ISA.
  const bool dispatched =
      options.isas.size() > 1 && !is_gpu(kernel.language) && kernel.language != Language::Triton;
  if (!dispatched) isas.resize(1);
  for (const std::string& isa : isas) {
    KNINJA_ASSIGN(CompileJob job, make_job(kernel, options, isa));
    if (is_generator(kernel.language)) KNINJA_TRY(add_generator(kernel, job));
    KNINJA_ASSIGN(const std::vector<CompileSetup> for_archs,
                  with_gpu_archs(job.setup, options, kind, archs_));
    for (const CompileSetup& setup : for_archs) {
      job.setup = setup;
      Build& build = builds.emplace_back();
      KNINJA_ASSIGN(build.setup, add_setup(job));
      KNINJA_ASSIGN(build.runtime_flags, runtime_flags(setup, options.flags));
      build.needs_device_link = !setup.device_only && needs_device_link(setup);
      build.label = setup.device_only ? setup.gpu_targets[0] : dispatched ? isa : "";
      build.group = {setup.toolchain.cpu_features, dispatched ? isas : Strings(),
                     dispatched ? isa : ""};
    }
  }
  return &builds;
}

}  // namespace kninja

#include "rules/compile/invocation.h"

#include "rules/compile/aux_files.h"
#include "rules/compile/launch.h"
#include "toolchains/host/gnu.h"

namespace kninja {
namespace {

/// nvcc also splits its arguments at commas.
bool is_safe_for_nvcc(std::string_view text) { return is_shell_safe(text) && !contains(text, ","); }

std::string descriptor_path() {
  return "/proc/self/fd/" + std::to_string(Invocation::kScratchDescriptor);
}

/// From nvcc's -D. A backslash escapes only a comma here, and the quotes of a value that starts
/// with an escaped one. So a string may hold "\n".
Macro macro_from_flag(const Argument& define) {
  std::string_view text = define.words.back();
  if (define.words.size() == 1)
    text.remove_prefix(starts_with_any(text, {"--", "-D="}) ? text.find('=') + 1 : 2);
  const size_t equals = text.find('=');
  if (equals == std::string_view::npos) return {std::string(text), "1"};
  std::string value = replace_all(text.substr(equals + 1), "\\,", ",");
  if (value.starts_with("\\\"")) value = replace_all(value, "\\\"", "\"");
  return {std::string(text.substr(0, equals)), value};
}

bool inlines_as_o3(const Command& command) {
  const Argument* level = command.last(Meaning::Optimize);
  return level && is_one_of(level->value, {"3", "fast"}) &&
         std::ranges::none_of(command.arguments(), [](const Argument& argument) {
           return argument.meaning == Meaning::Other &&
                  contains(argument.name + argument.value, "inline-");
         });
}

/// Whether nvcc keeps the source's path in device code.
bool keeps_source_path(const Argument& argument) {
  return argument.meaning == Meaning::DeviceDebug || argument.meaning == Meaning::DeviceLto ||
         (argument.meaning == Meaning::GpuArch && contains(argument.value, "lto_"));
}

/// Those of kninja's `defaults` for which the user has made no choice.
Strings undecided(const Command& given, Strings defaults) {
  std::erase_if(defaults, [&](const std::string& flag) { return given.decides(flag); });
  return defaults;
}

/// A section for each symbol is what lets a library use part of a batch. Kernels compiled alone get
/// the same, so that their code does not depend on how they were compiled.
Strings section_flags(const Command& given) {
  return undecided(given, {"-ffunction-sections", "-fdata-sections"});
}

Strings debug_root_map(const std::string& root, const std::string& shown) {
  return root == shown ? Strings() : Strings{cat("-fdebug-prefix-map=", root, "=", shown)};
}

}  // namespace

std::string define_line(const Macro& macro) {
  return cat("#define ", macro.name, " ", macro.value, "\n");
}

Strings header_flags(const CompileSetup& setup, const std::string& root,
                     const std::vector<Macro>& macros) {
  Strings flags = setup.flags;
  for (const Macro& macro : macros) flags.push_back(cat("-D", macro.name, "=", macro.value));
  const Command given = whole_command_of(setup);
  append(flags, debug_root_map(root, setup.debug_root));
  append(flags, section_flags(given));
  if (setup.toolchain.family == Family::Gcc) {
    flags.emplace_back("-fno-canonical-system-headers");
    append(flags, undecided(given, {"-fno-gnu-unique"}));
  }
  return flags;
}

Invocation::Invocation(const CompileSetup& setup, std::string root, std::string scratch,
                       std::string seed)
    : setup_(setup),
      given_(whole_command_of(setup)),
      root_(std::move(root)),
      scratch_(std::move(scratch)),
      object_(scratch_ + "/kninja.o"),
      inputs_(scratch_),
      seed_(std::move(seed)) {
  // A profile knows a static function by its source's path, which for inline code is kninja's.
  if (given_.last(Meaning::Profile)) inputs_ = descriptor_path();
  // Bitcode holds its source's path, and device code is known by its bitcode.
  if (setup.language == Language::Hip && !setup.toolchain.is_wrapped) inputs_ = descriptor_path();
  if (setup.toolchain.family == Family::Nvcc) {
    // It puts the source's full path between double quotes, for a shell.
    safe_root_ = root_.find_first_of("$`\"\\\n") == std::string::npos;
    // nvcc puts the working directory into line tables, and no flag maps it to another name.
    root_ = aliases_.emplace_back(Alias{kWorkingDirectory, "."}).link;
    // With these it also keeps the source's path. Only then, since a wrapper may close descriptors.
    Strings flags = setup.flags;
    for (const Strings& arch : setup.archs) append(flags, arch);
    if (std::ranges::any_of(Command(Dialect::Nvcc, flags).arguments(), keeps_source_path))
      inputs_ = descriptor_path();
  }
}

std::string Invocation::add_file(const std::string& name, std::string text) {
  std::string path = join_path(inputs_, name);
  std::erase_if(files_, [&](const File& file) { return file.path == path; });
  files_.push_back({path, std::move(text)});
  return path;
}

void Invocation::add_header(const std::string& name, std::string text) {
  add_file(join_path(header_folder(), name), std::move(text));
  has_headers_ = true;
}

std::string Invocation::alias(const std::string& path) {
  for (const Alias& known : aliases_) {
    if (known.target == path) return known.link;
  }
  if (root_ == kWorkingDirectory && !path.starts_with('/') && is_safe_for_nvcc(path))
    return join_path(root_, path);
  aliases_.push_back({cat(inputs_, "/kninja.", std::to_string(aliases_.size()), ".alias"), path});
  return aliases_.back().link;
}

std::string Invocation::without_aliases(std::string_view text) const {
  std::string result(text);
  for (const Alias& known : aliases_) {
    result = replace_all(result, known.link + "/", join_path(known.target, ""));
    result = replace_all(result, known.link, known.target);
  }
  return names_scratch_by_descriptor() ? replace_all(result, inputs_, scratch_) : result;
}

std::string Invocation::stand_in_for(const std::string& path) const {
  const Strings all = named_outputs(command_of(setup_));
  const auto index = std::ranges::find(all, path) - all.begin();
  return cat(scratch_, "/kninja.named", std::to_string(index),
             path.ends_with(".json") ? ".json" : "");
}

std::string Invocation::keep_folder() const {
  const bool keeps = std::ranges::any_of(given_.arguments(), [](const Argument& argument) {
    return argument.meaning == Meaning::KeepTemps && argument.is_own() &&
           argument.has(kBesideObject);
  });
  return keeps && !aux_folder_.empty() ? aux_folder_ : scratch_;
}

void Invocation::set_kernel(const Kernel& kernel) {
  const std::string name = cat("kninja.unit", language_suffix(setup_.language));
  aux_folder_ = kernel.aux_folder;
  if (!aux_folder_.empty()) object_ = aux_object(kernel);
  if (kernel.is_inline && !aux_folder_.empty() && depends_on_place(given_)) {
    // A coverage report or a debugger will want to read it.
    source_ = join_path(aux_folder_, kernel.source);
    files_.push_back({source_, cat(without_bom(kernel.text), "\n")});
  } else if (kernel.is_inline) {
    std::string_view text = kernel.text;
    text = without_bom(text);
    source_ = add_file(name, cat("#line 1 ", c_quote(kernel.source), "\n", text, "\n"));
  } else if (setup_.toolchain.family == Family::Nvcc &&
             !(safe_root_ && is_safe_for_nvcc(kernel.source))) {
    const std::string path =
        join_path(alias(std::string(parent_path(kernel.source))), file_name(kernel.source));
    // nvcc puts the file's name into symbols, which should not depend on where the project is.
    const std::string own(file_name(kernel.source));
    source_ = add_file(
        is_safe_for_nvcc(own) && !own.starts_with("kninja.") ? own : name,
        contains(path, "\"") ? cat("#include <", path, ">\n") : cat("#include \"", path, "\"\n"));
  } else {
    source_ = kernel.source;
  }
}

void Invocation::set_batch(std::string text, size_t members) {
  source_ = add_file(cat("kninja.batch", language_suffix(setup_.language)), std::move(text));
  members_ = members;
}

void Invocation::add_host_flags(const Strings& flags, Strings& argv) const {
  for (const std::string& flag : flags) {
    if (setup_.toolchain.family != Family::Nvcc) {
      argv.push_back(flag);
    } else if (is_safe_for_nvcc(flag)) {
      append(argv, {"-Xcompiler", flag});
    }
  }
}

/// No flag may have the compiler write in the project's root, which other compiles share.
Strings Invocation::words_of(const Argument& argument, Purpose purpose) const {
  const bool nvcc = setup_.toolchain.family == Family::Nvcc;
  Strings words = argument.words;
  if (argument.meaning == Meaning::KeepTemps) {
    if (purpose == Purpose::Preprocess || (nvcc && argument.is_own())) return {};
    words.clear();
    add_host_flags({"-save-temps=obj"}, words);
  } else if (argument.name == "-save-stats") {
    words.clear();
    if (purpose == Purpose::Compile) add_host_flags({"-save-stats=obj"}, words);
  } else if (purpose == Purpose::Preprocess) {
    if (argument.meaning == Meaning::SideFile || is_named_output(argument)) return {};
  } else if (is_named_output(argument) && !aux_folder_.empty()) {
    std::string& last = words.back();
    const std::string path = named_output(argument);
    last.replace(last.size() - argument.value.size(), std::string::npos, stand_in_for(path));
    last.resize(last.size() - (path.size() - argument.value.size()));
  }
  return words;
}

/// Macros go through a file, and awkward paths through aliases.
void Invocation::add_nvcc_flags(Purpose purpose, Strings& argv) {
  Strings flags;
  std::string macros;
  const Command command = command_of(setup_);
  for (const Argument& argument : command.arguments()) {
    const Meaning meaning = argument.is_own() ? argument.meaning : Meaning::Other;
    const bool is_searched = meaning == Meaning::IncludeDir || meaning == Meaning::SystemDir ||
                             meaning == Meaning::ForcedInclude;
    if (meaning == Meaning::Define) {
      macros += define_line(macro_from_flag(argument));
    } else if (meaning == Meaning::Undefine) {
      macros += cat("#undef ", argument.value, "\n");
    } else if (!is_searched || is_safe_for_nvcc(argument.value)) {
      append(flags, words_of(argument, purpose));
    } else if (meaning == Meaning::IncludeDir) {
      flags.push_back("-I" + alias(argument.value));
    } else {
      append(flags, {argument.name, alias(argument.value)});
    }
  }
  for (const Macro& macro : macros_) macros += define_line(macro);
  // First, since a header that the host compiler is told to include sees the command's macros.
  // nvcc's last step compiles text that is preprocessed already. It gets this file too, but none of
  // nvcc's own macros.
  if (!macros.empty()) {
    const std::string text = cat("#ifdef __CUDACC_VER_MAJOR__\n", macros, "#endif\n");
    add_host_flags({"-imacros", add_file("kninja.macros.h", text)}, argv);
  }
  append(argv, flags);
}

void Invocation::add_path_maps(Strings& argv) const {
  add_host_flags({"-ffile-prefix-map=" + scratch_ + "=."}, argv);
  add_host_flags(debug_root_map(root_, setup_.debug_root), argv);
  if (names_scratch_by_descriptor()) add_host_flags({"-ffile-prefix-map=" + inputs_ + "=."}, argv);
  for (const Alias& known : aliases_) {
    // A target that cannot be passed leaves the alias's name in __FILE__, which is still stable.
    add_host_flags({cat("-ffile-prefix-map=", known.link, "/=", join_path(known.target, ""))},
                   argv);
  }
}

void Invocation::add_code_flags(Strings& argv) const {
  add_host_flags(section_flags(given_), argv);
  add_host_flags({"-fdiagnostics-color=always"}, argv);
  if (setup_.toolchain.host == Family::Gcc) {
    // Unique symbols would make a reloaded library use the variables of the one before it.
    add_host_flags(undecided(given_, {"-fno-gnu-unique", "-frandom-seed=" + seed_}), argv);
    if (members_ > 1) {
      // Identical functions of two members must stay two, and none may guess that a virtual call
      // leads to another's class. Each keeps the budgets for inlining and cloning that it has
      // alone.
      add_host_flags({"-fno-ipa-icf", "-fno-devirtualize-speculatively",
                      "--param=large-unit-insns=" + std::to_string(10000 * members_)},
                     argv);
      // Alone, a header's template with one caller is inlined because it then vanishes. Members
      // that share it need twice -O3's limit on its size for the same effect.
      if (setup_.language == Language::Cpp && inlines_as_o3(given_))
        argv.emplace_back("--param=max-inline-insns-auto=60");
    }
  }
}

Strings Invocation::common_arguments(Purpose purpose) {
  Strings argv = setup_.toolchain.command;
  if (setup_.toolchain.family == Family::Nvcc) {
    add_nvcc_flags(purpose, argv);
  } else {
    if (prefix_ != nullptr) append(argv, prefix_->flags(scratch_));
    const Command command = command_of(setup_);
    for (const Argument& argument : command.arguments()) append(argv, words_of(argument, purpose));
    for (const Macro& macro : macros_) argv.push_back(cat("-D", macro.name, "=", macro.value));
  }
  if (std::ranges::any_of(macros_, [](const Macro& macro) { return macro.name == "__DATE__"; })) {
    add_host_flags({"-Wno-builtin-macro-redefined"}, argv);
  }
  if (has_headers_) add_host_flags({"-idirafter" + header_folder()}, argv);
  if (setup_.toolchain.host == Family::Gcc) {
    // Without this gcc resolves links in system headers' paths, and hides where it found them.
    add_host_flags({"-fno-canonical-system-headers"}, argv);
  }
  add_path_maps(argv);
  if (prefix_ != nullptr) argv.push_back(here_map(prefix_->is_clang));
  const std::string language = input_language(setup_);
  // Assembly is given the flags for C, and clang would warn of each that it has no use for.
  if (language.starts_with("assembler") && setup_.toolchain.family == Family::Clang)
    argv.emplace_back("-Qunused-arguments");
  append(argv, {"-x", language, source_});
  return argv;
}

Strings Invocation::compile_command() {
  Strings argv = common_arguments(Purpose::Compile);
  append(argv, setup_.unkeyed_flags);
  for (const Strings& arch : setup_.archs) append(argv, arch);
  add_code_flags(argv);
  if (setup_.toolchain.family == Family::Nvcc) {
    add_host_flags({"-Xpreprocessor", "-v"}, argv);
    const std::string path = "--orig_src_path_name=" + module_name_;
    append(argv, {"-Xcudafe", path, "-Xcicc", path, "--keep", "--keep-dir", keep_folder(),
                  "-Xptxas", "-v"});
  } else if (is_gpu(setup_.language)) {
    if (setup_.language == Language::Cuda && !setup_.gpu_targets.empty() &&
        setup_.gpu_targets[0].starts_with("sm_"))
      append(argv, {"-Xcuda-ptxas", "-v"});
    argv.emplace_back("-Wp,-v");
    // Host code has the id in a symbol too, which must be unique unless it can be made local.
    const bool may_repeat = setup_.device_only || !makes_opaque_objects(setup_);
    append(argv, undecided(given_, {"-cuid=" + (may_repeat ? module_name_ : seed_)}));
    append(argv, {"-Xclang", "-sys-header-deps", "-Xclang", "-header-include-file", "-Xclang",
                  dependency_file()});
  } else {
    append(argv, {"-Wp,-v", "-MD", "-MT", "object", "-MF", dependency_file()});
    // These prevail over an -MMD that a wrapper script or a specs file adds.
    append(argv, setup_.toolchain.family == Family::Gcc ? Strings{"-Wp,-MD," + dependency_file()}
                                                        : Strings{"-Xclang", "-sys-header-deps"});
  }
  append(argv, output_flags(setup_));
  append(argv, {"-o", object()});
  return argv;
}

Strings Invocation::first_step_command(const std::string& preprocessed) {
  Strings argv = compile_command();
  argv.resize(argv.size() - output_flags(setup_).size() - 2);
  append(argv, {"-E", "-o", preprocessed});
  return argv;
}

Strings Invocation::second_step_command(const std::string& preprocessed) const {
  Strings argv = setup_.toolchain.command;
  append(argv, without_preprocessor_flags(command_of(setup_)));
  add_path_maps(argv);
  add_code_flags(argv);
  // The object then says what it was compiled with: see rules/compile/launch.h.
  append(argv, setup_.toolchain.family == Family::Gcc
                   ? Strings{"-frecord-gcc-switches"}
                   : Strings{"-Wno-unused-command-line-argument", "-fdebug-compilation-dir=."});
  // Under a source's name the text is preprocessed again, which must find no macro to expand.
  if (language_from_path(preprocessed)) append(argv, {"-undef", "-nostdinc"});
  append(argv, {"-c", preprocessed, "-o", object()});
  return argv;
}

Strings Invocation::preprocess_command(const Strings& pass) {
  Strings argv = common_arguments(Purpose::Preprocess);
  append(argv, pass);
  add_host_flags({"-w"}, argv);
  argv.emplace_back("-E");
  return argv;
}

}  // namespace kninja

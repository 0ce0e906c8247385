#include "rules/invocation.h"

#include "rules/launch.h"
#include "toolchains/gnu.h"

namespace kninja {
namespace {

/// nvcc also splits its arguments at commas.
bool is_safe_for_nvcc(std::string_view text) { return is_shell_safe(text) && !contains(text, ","); }

std::string descriptor_path() {
  return "/proc/self/fd/" + std::to_string(Invocation::kScratchDescriptor);
}

/// From nvcc's -D. A backslash escapes only a comma here, so that a string may hold "\n".
Macro macro_from_flag(const Argument& define) {
  std::string_view text = define.words.back();
  if (define.words.size() == 1)
    text.remove_prefix(starts_with_any(text, {"--", "-D="}) ? text.find('=') + 1 : 2);
  const size_t equals = text.find('=');
  if (equals == std::string_view::npos) return {std::string(text), "1"};
  return {std::string(text.substr(0, equals)), replace_all(text.substr(equals + 1), "\\,", ",")};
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

}  // namespace

std::string define_line(const Macro& macro) {
  return cat("#define ", macro.name, " ", macro.value, "\n");
}

Strings header_flags(const CompileSetup& setup, const std::string& root,
                     const std::vector<Macro>& macros) {
  Strings flags = setup.flags;
  for (const Macro& macro : macros) flags.push_back(cat("-D", macro.name, "=", macro.value));
  append(flags, {cat("-fdebug-prefix-map=", root, "=."), "-ffunction-sections", "-fdata-sections"});
  if (setup.toolchain.family == Family::Gcc)
    append(flags, {"-fno-canonical-system-headers", "-fno-gnu-unique"});
  return flags;
}

Invocation::Invocation(const CompileSetup& setup, std::string root, std::string scratch,
                       std::string seed)
    : setup_(setup),
      root_(std::move(root)),
      scratch_(std::move(scratch)),
      inputs_(scratch_),
      seed_(std::move(seed)) {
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

void Invocation::set_kernel(const Kernel& kernel) {
  const std::string name = cat("kninja.unit", language_suffix(setup_.language));
  if (kernel.is_inline) {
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

/// Macros go through a file, and awkward paths through aliases.
Strings Invocation::nvcc_arguments() {
  Strings argv = setup_.toolchain.command;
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
      append(argv, argument.words);
    } else if (meaning == Meaning::IncludeDir) {
      argv.push_back("-I" + alias(argument.value));
    } else {
      append(argv, {argument.name, alias(argument.value)});
    }
  }
  for (const Macro& macro : macros_) macros += define_line(macro);
  if (!macros.empty()) add_host_flags({"-include", add_file("kninja.macros.h", macros)}, argv);
  return argv;
}

void Invocation::add_path_maps(Strings& argv) const {
  add_host_flags({"-ffile-prefix-map=" + scratch_ + "=.", "-fdebug-prefix-map=" + root_ + "=."},
                 argv);
  if (names_scratch_by_descriptor()) add_host_flags({"-ffile-prefix-map=" + inputs_ + "=."}, argv);
  for (const Alias& known : aliases_) {
    // A target that cannot be passed leaves the alias's name in __FILE__, which is still stable.
    add_host_flags({cat("-ffile-prefix-map=", known.link, "/=", join_path(known.target, ""))},
                   argv);
  }
}

void Invocation::add_code_flags(Strings& argv) const {
  // A section for each symbol is what lets a library use part of a batch. Kernels compiled alone
  // get the same, so that their code does not depend on how they were compiled.
  add_host_flags({"-ffunction-sections", "-fdata-sections", "-fdiagnostics-color=always"}, argv);
  if (setup_.toolchain.host == Family::Gcc) {
    // Unique symbols would make a reloaded library use the variables of the one before it.
    add_host_flags({"-fno-gnu-unique", "-frandom-seed=" + seed_}, argv);
    if (members_ > 1) {
      // Identical functions of two members must stay two, and each member keeps the budgets for
      // inlining and cloning that a file of its own would have.
      add_host_flags(
          {"-fno-ipa-icf", "--param=large-unit-insns=" + std::to_string(10000 * members_)}, argv);
      // Alone, a header's template with one caller is inlined because it then vanishes. Members
      // that share it need twice -O3's limit on its size for the same effect.
      if (setup_.language == Language::Cpp && inlines_as_o3(command_of(setup_)))
        argv.emplace_back("--param=max-inline-insns-auto=60");
    }
  }
}

Strings Invocation::common_arguments() {
  const bool nvcc = setup_.toolchain.family == Family::Nvcc;
  Strings argv = nvcc ? nvcc_arguments() : setup_.toolchain.command;
  if (!nvcc) {
    if (prefix_ != nullptr) append(argv, prefix_->flags(scratch_));
    append(argv, setup_.flags);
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
  append(argv, {"-x", nvcc ? "cu" : gnu_language(setup_.language), source_});
  return argv;
}

Strings Invocation::compile_command() {
  Strings argv = common_arguments();
  append(argv, setup_.unkeyed_flags);
  for (const Strings& arch : setup_.archs) append(argv, arch);
  add_code_flags(argv);
  if (setup_.toolchain.family == Family::Nvcc) {
    add_host_flags({"-Xpreprocessor", "-v"}, argv);
    // nvcc hashes the source's absolute path into the names of internal symbols.
    const std::string path = "--orig_src_path_name=" + seed_;
    append(argv,
           {"-Xcudafe", path, "-Xcicc", path, "--keep", "--keep-dir", scratch_, "-Xptxas", "-v"});
  } else if (is_gpu(setup_.language)) {
    if (setup_.language == Language::Cuda && !setup_.gpu_targets.empty() &&
        setup_.gpu_targets[0].starts_with("sm_"))
      append(argv, {"-Xcuda-ptxas", "-v"});
    append(argv, {"-Wp,-v", "-cuid=" + seed_, "-Xclang", "-sys-header-deps", "-Xclang",
                  "-header-include-file", "-Xclang", dependency_file()});
  } else {
    append(argv, {"-Wp,-v", "-MD", "-MT", "object", "-MF", dependency_file()});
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
  // The object then says what it was compiled with: see rules/launch.h.
  append(argv, setup_.toolchain.family == Family::Gcc
                   ? Strings{"-frecord-gcc-switches"}
                   : Strings{"-Wno-unused-command-line-argument", "-fdebug-compilation-dir=."});
  // Under a source's name the text is preprocessed again, which must find no macro to expand.
  if (language_from_path(preprocessed)) append(argv, {"-undef", "-nostdinc"});
  append(argv, {"-c", preprocessed, "-o", object()});
  return argv;
}

Strings Invocation::preprocess_command(const Strings& pass) {
  Strings argv = common_arguments();
  append(argv, pass);
  add_host_flags({"-w"}, argv);
  argv.emplace_back("-E");
  return argv;
}

}  // namespace kninja

#include "driver/pipeline/parent_flags.h"

#include "toolchains/flags/choices.h"

namespace kninja {
namespace {

/// For one language of one library.
struct Inherited {
  Strings flags;
  std::vector<CudaArch> cuda_archs;  ///< The manifest's replace these two.
  Strings hip_archs;
};
using ByLanguage = std::map<Language, Inherited>;

/// Whether it is one of the words by which CMake names archs. They go to `made`.
bool take_archs(const Argument& argument, Inherited& made) {
  const std::string& word = argument.words[0];
  if (word.starts_with("--offload-arch=")) {
    append(made.hip_archs, value_of(parse_hip_archs(argument.value)).value_or(Strings()));
    return true;
  }
  const size_t code = word.find(",code=[");
  if (!word.starts_with("--generate-code=") || code == std::string::npos || contains(word, "lto_"))
    return is_one_of(word, {"-arch=all", "-arch=all-major", "-arch=native"});
  for (const std::string_view name : split(std::string_view(word).substr(code + 7), ",]"))
    append(made.cuda_archs, value_of(parse_cuda_archs(name)).value_or(std::vector<CudaArch>()));
  return true;
}

/// kninja makes these choices itself. It has nvcc's host compiler from a variable.
bool is_cmakes_own(const Argument& argument) {
  const Meaning meaning = argument.meaning;
  const std::string& word = argument.words.back();
  return meaning == Meaning::Input || meaning == Meaning::Output || meaning == Meaning::Compile ||
         meaning == Meaning::Language || meaning == Meaning::HostCompiler ||
         is_one_of(word, {"-fPIC", "-fPIE", "-Xcompiler=-fPIC", "-Xcompiler=-fPIE",
                          "-forward-unknown-to-host-compiler"});
}

Inherited read_stub_call(const StubCall& call, Language language, const Request& request) {
  const Strings words(call.argv.begin() + 1, call.argv.end());
  const Command command(
      language == Language::Cuda ? Dialect::Nvcc : likely_dialect(words), words,
      [&](const std::string& file) { return read_if_present(join_path(call.directory, file)); });
  Inherited made;
  // Debug counts on the compiler's default level, but kninja's default is to optimise.
  if (llvm::StringRef(request.choices.config).equals_insensitive("debug") &&
      command.last(Meaning::Optimize) == nullptr)
    made.flags.emplace_back("-O0");
  if (language == Language::Cuda) append(made.flags, {"-cudart", "none"});  // CMake links it.
  for (const Argument& argument : command.arguments()) {
    const std::string path = join_path(call.directory, argument.value);
    // The generated headers there are for callers, and are of the last build.
    const bool has_own_headers =
        argument.has(kPathValue) && is_same_file(path, request.build_dir + "/include");
    if (is_cmakes_own(argument) || has_own_headers || take_archs(argument, made)) continue;
    if (argument.meaning == Meaning::ForcedInclude && argument.via.empty() && is_file(path)) {
      append(made.flags, {argument.name, path});
    } else {
      append(made.flags, with_absolute_path(argument, call.directory));
    }
  }
  made.cuda_archs = normalized(std::move(made.cuda_archs));
  sort_unique(made.hip_archs);
  return made;
}

/// Those of C's or C++'s flags that suit a language which the CMake project has not enabled.
Strings for_other_language(const Strings& flags, Language language) {
  return Command(likely_dialect(flags), flags).words_where([&](const Argument& argument) {
    const Meaning meaning = argument.meaning;
    const std::string& word = argument.words[0];
    if (is_gpu(language)) {
      return argument.via.empty() && (meaning == Meaning::Define || meaning == Meaning::Undefine ||
                                      starts_with_any(word, {"-I", "-isystem", "-fvisibility="}));
    }
    const bool is_warning = argument.via.empty() && starts_with_any(word, {"-W", "-pedantic"});
    return meaning != Meaning::Standard && !is_warning &&
           !is_one_of(word, {"-ansi", "-fvisibility-inlines-hidden"});
  });
}

/// `given` has --flags, which for a target hold CMake's variables for each language.
void add_target(const Request& request, const std::vector<const StubCall*>& calls,
                LibrarySpec& library, ByLanguage& given) {
  // kninjaManifest.cmake writes these lines.
  const std::string notes =
      read_if_present(cat(parent_path(calls[0]->file), "/notes")).value_or("");
  bool is_undeclared = false;
  for (const std::string_view line : split(notes, "\n")) {
    is_undeclared |= line == "undeclared";
    if (line.starts_with("/") && is_file(std::string(line)))
      library.cmake.version_scripts.emplace_back(line);
  }
  ByLanguage own;
  for (const StubCall* call : calls) {
    const Language language = language_from_path(call->file).value_or(Language::C);
    own[language] = read_stub_call(*call, language, request);
    if (!is_gpu(language)) library.cmake.stamps.push_back(call->file);
  }
  const Strings host = own.begin()->second.flags;
  for (const Language language : {Language::C, Language::Cpp, Language::Cuda, Language::Hip}) {
    Inherited& made = given[language];
    if (!own.contains(language)) {
      append(made.flags, for_other_language(host, language));
      continue;
    }
    // Its target is made in the top directory, whose variables are not the caller's.
    Strings& flags = own[language].flags;
    if (is_undeclared) flags.insert(flags.begin(), made.flags.begin(), made.flags.end());
    made = std::move(own[language]);
  }
}

void give_to_kernels(const ByLanguage& given, LibrarySpec& library) {
  std::map<std::pair<std::shared_ptr<const CompileOptions>, Language>,
           std::shared_ptr<CompileOptions>>
      changed;
  for (KernelSpec& kernel : library.kernels) {
    const auto found = given.find(is_generator(kernel.language) ? Language::C : kernel.language);
    if (found == given.end()) continue;
    const Inherited& more = found->second;
    std::shared_ptr<CompileOptions>& options = changed[{kernel.options, kernel.language}];
    if (!options) {
      options = std::make_shared<CompileOptions>(*kernel.options);
      options->flags.insert(options->flags.begin(), more.flags.begin(), more.flags.end());
      if (options->cuda_archs.empty()) options->cuda_archs = more.cuda_archs;
      if (options->hip_archs.empty()) options->hip_archs = more.hip_archs;
    }
    kernel.options = options;
  }
}

}  // namespace

Error add_parent_flags(const Request& request, ProjectSpec& project) {
  std::map<std::string_view, std::vector<const StubCall*>> calls;
  for (const StubCall& call : request.stubs)
    calls[file_name(parent_path(call.file))].push_back(&call);
  for (LibrarySpec& library : project.libraries) {
    ByLanguage given;
    for (const auto& [language, flags] : request.flags) given[language].flags = flags;
    if (calls.contains(library.name)) add_target(request, calls[library.name], library, given);
    if (request.choices.has_parent && !library.cmake && !is_device_only(library.kind)) {
      return failure(cat("CMake's compile_commands.json does not say how ", library.name,
                         " is compiled; run cmake again, and leave that file as it writes it"));
    }
    give_to_kernels(given, library);
  }
  return Error::success();
}

}  // namespace kninja

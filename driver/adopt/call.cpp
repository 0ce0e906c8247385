#include "driver/adopt/call.h"

#include "driver/adopt/real_compiler.h"
#include "driver/base/files.h"

namespace kninja {
namespace {

struct SourceFile {
  std::string path;
  std::string language;  ///< As -x names it. Empty for one that kninja does not cache.
};

bool has_suffix(std::string_view path, Words suffixes) {
  return std::ranges::any_of(suffixes, [&](std::string_view end) { return path.ends_with(end); });
}

/// Nothing for a linker's input.
std::optional<std::string> language_by_suffix(const Call& call, std::string_view path) {
  const bool is_cpp_driver = contains(file_name(call.compiler), "++");
  const bool is_hipcc = call.command.dialect() == Dialect::Hip;
  if (path.ends_with(".c")) return is_cpp_driver ? "c++" : "c";
  if (has_suffix(path, {".cc", ".cpp", ".cxx", ".c++", ".cp", ".C", ".CPP"}))
    return is_hipcc ? "hip" : "c++";
  if (has_suffix(path, {".S", ".sx"})) return "assembler-with-cpp";
  if (path.ends_with(".cu")) return is_hipcc ? "hip" : "cuda";
  if (path.ends_with(".hip")) return "hip";
  if (path.ends_with(".h")) return is_cpp_driver ? "c++-header" : "c-header";
  if (has_suffix(path, {".hh", ".hpp", ".hxx", ".H"})) return "c++-header";
  if (has_suffix(path, {".o", ".a", ".so", ".lo", ".obj"}) || contains(path, ".so.") ||
      call.command.last(Meaning::Compile) == nullptr)
    return has_suffix(path, {".s", ".i", ".ii"}) ? std::optional<std::string>("") : std::nullopt;
  return "";
}

std::vector<SourceFile> sources_of(const Call& call) {
  std::vector<SourceFile> sources;
  // nvcc's -x holds for all of its inputs, wherever it stands.
  const Argument* chosen = call.is_nvcc() ? call.command.last(Meaning::Language) : nullptr;
  for (const Argument& argument : call.command.arguments()) {
    if (argument.meaning == Meaning::Language && !call.is_nvcc()) chosen = &argument;
    if (argument.meaning != Meaning::Input) continue;
    if (chosen != nullptr && chosen->value != "none") {
      sources.push_back({argument.value, chosen->value == "cu" ? "cuda" : chosen->value});
    } else if (auto language = language_by_suffix(call, argument.value)) {
      sources.push_back({argument.value, std::move(*language)});
    }
  }
  return sources;
}

bool is_configure_probe(const Call& call) {
  return file_name(call.source).starts_with("conftest.") ||
         contains_any(join_path(call.directory, call.source),
                      {"/CMakeFiles/CMakeTmp/", "/CMakeFiles/CMakeScratch/", "/meson-private/"}) ||
         (contains(call.directory, "/CMakeFiles/") &&
          contains_any(call.directory, {"/CMakeTmp", "/CMakeScratch/", "/CompilerId"}));
}

bool is_stream(const std::string& path) {
  return path == "-" || starts_with_any(path, {"/dev/std", "/dev/fd/", "/proc/self/fd/"});
}

/// A result takes a file's place by a rename, which would not write through a link or to a device.
bool can_replace(const std::string& path) {
  const std::optional<Stamp> stamp = stamp_of(path, Links::Keep);
  return !is_stream(path) && (!stamp || stamp->is_file());
}

using Verdict = std::pair<PassReason, std::string>;

Verdict judge_arguments(const Call& call, const Environment& environment) {
  for (const Argument& argument : call.command.arguments()) {
    if (argument.meaning == Meaning::Modules) return {PassReason::Modules, argument.name};
    if (argument.has(kPathValue) && is_stream(argument.value))
      return {PassReason::StandardStream, ""};
    // The last is an option that clang's driver hands on unread, and that may write anything.
    if (argument.has(kUntracked) || (argument.has(kReadsFile) && !is_file(argument.value)) ||
        (argument.meaning == Meaning::CompileText &&
         !(call.is_nvcc() && call.command.last(Meaning::Output) != nullptr)) ||
        (!argument.known && argument.meaning == Meaning::Other && !call.is_nvcc() &&
         is_one_of(argument.via, {"-Wp,", "-Xpreprocessor", "-Xclang"})))
      return {PassReason::Option, shell_join(argument.words)};
  }
  for (const char* name :
       {"DEPENDENCIES_OUTPUT", "SUNPRO_DEPENDENCIES", "GCC_COMPARE_DEBUG", "CC_PRINT_HEADERS",
        "CC_PRINT_OPTIONS", "CC_LOG_DIAGNOSTICS", "CC_PRINT_PROC_STAT", "HIPCC_VERBOSE"}) {
    if (environment.contains(name)) return {PassReason::Variable, name};
  }
  return {};
}

Verdict judge_language(Call& call, const std::string& language) {
  call.is_assembly = language == "assembler-with-cpp";
  call.is_header = is_one_of(language, {"c-header", "c++-header"});
  if (call.is_header && call.command.dialect() != Dialect::Gcc)
    return {PassReason::PrecompiledHeader, ""};
  if (is_one_of(language, {"c++", "c++-header"})) {
    call.language = Language::Cpp;
  } else if (language == "cuda" || language == "hip") {
    call.language = language == "cuda" ? Language::Cuda : Language::Hip;
  } else if (language != "c" && !call.is_assembly && !call.is_header) {
    return {PassReason::Language, ""};
  }
  const Dialect dialect = call.command.dialect();
  const bool suits = dialect == Dialect::Nvcc ? call.language == Language::Cuda
                     : dialect == Dialect::Hip
                         ? call.language == Language::Hip
                         : dialect == Dialect::Clang || !is_gpu(call.language);
  return suits ? Verdict() : Verdict(PassReason::Compiler, "it would hand the source to another");
}

Verdict judge(Call& call, const Environment& environment) {
  const Command& command = call.command;
  const std::vector<SourceFile> sources = sources_of(call);
  if (!sources.empty()) call.source = sources[0].path;
  if (command.last(Meaning::Query) != nullptr || command.last(Meaning::Input) == nullptr)
    return {command.last(Meaning::ResponseFile) != nullptr ? PassReason::Link : PassReason::Query,
            ""};
  if (command.last(Meaning::Preprocess) != nullptr) return {PassReason::Preprocess, ""};
  if (contains_any(file_name(call.source), {"tmpxft_", ".cudafe1."}))
    return {PassReason::NvccStep, ""};
  call.compiles = !sources.empty();
  if (is_ccache(call.compiler)) {
    if (sources.size() > 1) call.source = sources.back().path;
    return {PassReason::Variable, "ccache's settings choose the compiler"};
  }
  if (is_configure_probe(call)) return {PassReason::ConfigureProbe, ""};
  if (std::ranges::any_of(sources, [](const SourceFile& source) {
        return is_stream(source.path) || (!is_file(source.path) && stamp_of(source.path));
      }))
    return {PassReason::StandardStream, ""};
  if (sources.empty() ||
      (command.last(Meaning::Compile) == nullptr && command.last(Meaning::CompileText) == nullptr &&
       !sources[0].language.ends_with("-header")))
    return {PassReason::Link, ""};
  if (!stamp_of(call.source)) return {PassReason::Inputs, "there is no such source"};
  if (command.values(Meaning::Input).size() > 1) return {PassReason::SeveralSources, ""};
  for (const Verdict& verdict :
       {judge_language(call, sources[0].language), judge_arguments(call, environment)}) {
    if (verdict.first != PassReason::None) return verdict;
  }

  const Argument* named = command.last(Meaning::Output);
  const std::string object = named != nullptr ? named->value
                             : call.is_header ? call.source + ".gch"
                                              : with_suffix(file_name(call.source), ".o");
  if (!stamp_of(std::string(parent_path(object))))
    return {PassReason::Option, "the output's folder does not exist"};
  call.outputs = {object};
  append(call.outputs, command.side_files(object));
  const std::optional<DepfileRequest> depfile = depfile_request(command, call.source, object);
  if (!depfile) return {PassReason::Option, "its depfile options"};
  call.depfile = *depfile;
  if (!std::ranges::all_of(call.outputs, can_replace) || !can_replace(depfile->path))
    return {PassReason::StandardStream, ""};
  return {};
}

}  // namespace

Call read_call(const Strings& argv, Dialect dialect, const Environment& environment) {
  const Strings words(argv.begin() + 1, argv.end());
  // Reading a pipe would leave nothing in it for the compiler.
  const auto read = [](const std::string& path) {
    return is_file(path) && !is_stream(path) ? read_if_present(path) : std::nullopt;
  };
  Call call{argv[0], words, Command(dialect, words, read, environment), absolute_path(".")};
  std::tie(call.reason, call.detail) = judge(call, environment);
  return call;
}

}  // namespace kninja

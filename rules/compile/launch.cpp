#include "rules/compile/launch.h"

#include "rules/elf/object_file.h"
#include "rules/source/assembly.h"
#include "rules/source/tokens.h"

namespace kninja {

bool can_compile_elsewhere(const CompileSetup& setup) {
  return (setup.language == Language::C || setup.language == Language::Cpp) &&
         !makes_opaque_objects(setup) && !command_of(setup).first_with(kStaysHere);
}

bool means_the_same(std::string_view preprocessed) {
  if (contains_any(preprocessed, {"__builtin_COLUMN", "__builtin_source_location"}) ||
      assembler_files(inline_assembly(preprocessed)) != Strings())
    return false;
  // A preprocessor leaves the macros in a pragma as they are, but for OpenMP's.
  const auto is_plain = [](const Token& token) {
    return !is_identifier(token.text) ||
           is_one_of(token.text,
                     {"GCC", "clang", "diagnostic", "ignored", "warning", "push", "pop",
                      "visibility", "default", "hidden", "push_options", "pop_options", "target",
                      "optimize", "unroll", "ivdep", "pack", "once", "system_header"});
  };
  return std::ranges::all_of(split(preprocessed, "\n"), [&](std::string_view line) {
    constexpr std::string_view kPragma = "#pragma";
    line = trim(line);
    return !line.starts_with(kPragma) || line.starts_with("#pragma omp ") ||
           std::ranges::all_of(tokenize(line.substr(kPragma.size())), is_plain);
  });
}

Strings without_preprocessor_flags(const Command& command) {
  return command.words_where([](const Argument& argument) {
    return argument.receiver != Receiver::Preprocessor &&
           !is_one_of(argument.name, {"--sysroot", "-pedantic-errors", "-Werror"});
  });
}

std::string take_compiler_mark(std::string& object) {
  Expected<ObjectFile> parsed = ObjectFile::parse(object);
  if (!parsed) {
    llvm::consumeError(parsed.takeError());
    return "";
  }
  std::string version;
  std::string options;
  for (ObjectFile::Section& section : parsed->sections) {
    if (section.name == ".comment") version = section.data;
    if (section.name == ".GCC.command.line") options = std::exchange(section.data, "");
  }
  const std::string machine = std::to_string(object[offsetof(Elf64_Ehdr, e_machine)]);
  object = parsed->serialize();
  std::erase(version, '\0');
  std::erase(options, '\0');
  return version.empty() ? "" : cat(version, "\n", options, "\n", machine);
}

std::string without_launcher_notes(std::string_view output) {
  std::string kept;
  for (const std::string_view line : split(output, "\n")) {
    if (!starts_with_any(line, {"distcc[", "distccd[", "ICECC[", "sccache:"}))
      kept += cat(line, "\n");
  }
  return kept;
}

}  // namespace kninja

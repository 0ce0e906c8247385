#include "rules/compile/launch.h"

#include "rules/elf/object_file.h"

namespace kninja {

bool can_compile_elsewhere(const CompileSetup& setup) {
  return (setup.language == Language::C || setup.language == Language::Cpp) &&
         !makes_opaque_objects(setup) && !command_of(setup).first_with(kStaysHere);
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

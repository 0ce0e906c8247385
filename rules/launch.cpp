#include "rules/launch.h"

#include "rules/object/object_file.h"

namespace kninja {

bool can_travel(const CompileSetup& setup) {
  return (setup.language == Language::C || setup.language == Language::Cpp) &&
         !makes_opaque_objects(setup) &&
         std::ranges::none_of(setup.flags, [](const std::string& flag) {
           return contains_any(flag,
                               {"=native", "profile", "plugin", "specs", "list=", "record-"}) ||
                  starts_with_any(flag, {"@", "-B", "-X", "-Wa,", "-x", "-g3", "-ggdb3",
                                         "-fno-ident", "-Qn", "-finput-charset"});
         });
}

Strings without_preprocessor_flags(const Strings& flags) {
  const Words prefixes = {"-I",         "-D",       "-U",       "-isystem",  "-iquote",
                          "-idirafter", "-include", "-imacros", "-isysroot", "--sysroot"};
  Strings rest;
  for (size_t i = 0; i < flags.size(); ++i) {
    if (is_one_of(flags[i], prefixes)) {
      ++i;
    } else if (!starts_with_any(flags[i], prefixes) && !flags[i].starts_with("-Wp,")) {
      rest.push_back(flags[i]);
    }
  }
  return rest;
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

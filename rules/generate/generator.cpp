#include "rules/generate/generator.h"

#include "toolchains/flags/choices.h"

namespace kninja {

const GeneratorRules& generator_rules(Language language) {
#define KNINJA_CASE(id, generator, ...)            \
  extern const GeneratorRules k##generator##Rules; \
  if (language == Language::id) return k##generator##Rules;
  KNINJA_GENERATORS(KNINJA_CASE)
#undef KNINJA_CASE
  static constexpr GeneratorRules kNone{};
  return kNone;
}

Strings generator_link_command(const CompileSetup& setup, const std::string& main,
                               const std::string& object, const std::string& output) {
  Strings argv = setup.generator.command;
  append(argv, tool_choosing_flags(setup.generator_flags));
  append(argv, {"-std=c++17", main, "-o", output, "-Wl,--no-as-needed"});
  if (!object.empty()) argv.push_back(object);
  append(argv, setup.generator.runtime_flags);
  return argv;
}

Strings glue_command(const CompileSetup& setup, const Glue& glue, const std::string& source,
                     const std::string& output) {
  Strings argv = setup.toolchain.command;
  append(argv, setup.flags);
  append(argv, {"-fPIC", "-w", source});
  append(argv, glue.object.empty() ? Strings{"-c"} : Strings{glue.object, "-r", "-nostdlib"});
  append(argv, {"-o", output});
  return argv;
}

Strings settle_glue(ObjectFile& object, const Glue& glue, const Kernel& kernel) {
  Strings exports;
  for (size_t i = 0; i < object.symbols.size(); ++i) {
    ObjectFile::Symbol& symbol = object.symbols[i];
    if (symbol.is_local() || symbol.section == 0) continue;
    if (symbol.name.starts_with(kGlueEntry)) {
      symbol.name.replace(0, kGlueEntry.size(), kernel.symbol);
      exports.push_back(symbol.name);
    } else if (glue.public_prefix.empty() || !symbol.name.starts_with(glue.public_prefix)) {
      object.make_local(i);
    }
  }
  sort_unique(exports);
  return exports;
}

}  // namespace kninja

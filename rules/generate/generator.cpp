#include "rules/generate/generator.h"

namespace kninja {

Strings settle_glue(ObjectFile& object, const Kernel& kernel) {
  Strings exports;
  for (size_t i = 0; i < object.symbols.size(); ++i) {
    ObjectFile::Symbol& symbol = object.symbols[i];
    if (symbol.is_local() || symbol.section == 0) continue;
    if (symbol.name.starts_with(kGlueEntry)) {
      symbol.name.replace(0, kGlueEntry.size(), kernel.symbol);
      exports.push_back(symbol.name);
    } else if (!kernel.symbol.empty() || !symbol.name.starts_with("halide_")) {
      object.make_local(i);
    }
  }
  sort_unique(exports);
  return exports;
}

Strings glue_command(const CompileSetup& setup, const std::string& source,
                     const std::string& generated, const std::string& output) {
  Strings argv = setup.toolchain.command;
  append(argv, setup.flags);
  append(argv, {"-fPIC", "-w", source});
  append(argv, generated.empty() ? Strings{"-c"} : Strings{generated, "-r", "-nostdlib"});
  append(argv, {"-o", output});
  return argv;
}

}  // namespace kninja

#include "driver/prefix/instance_maker.h"

#include "driver/base/files.h"
#include "rules/embedded/embedded.h"

namespace kninja {

Expected<std::string> build_instantiator(Process compiler, const std::string& scratch) {
  const std::string base = scratch + "/instantiate";
  KNINJA_TRY(write_file(base + ".cpp", embedded_text("instantiate.cpp")));
  append(compiler.argv, {"-shared", "-fPIC", base + ".cpp", "-o", base + ".so"});
  // If this fails, so does the run that loads it.
  KNINJA_TRY(run_process(compiler).takeError());
  return cat("-fplugin=", base, ".so");
}

Expected<std::optional<TakenNames>> find_taken_names(const RunCompiler& run,
                                                     const std::string& text_path,
                                                     const std::string& scratch) {
  KNINJA_ASSIGN(const ProcessResult prefix, run({"-E", "-w", "-x", "c++", text_path}));
  const std::string base = scratch + "/decoys";
  KNINJA_TRY(write_file(base + ".ii", prefix.out + decoys_for(prefix.out)));
  KNINJA_ASSIGN(const ProcessResult parsed,
                run({"-fsyntax-only", "-w", cat("-fdump-lang-class=", base), base + ".ii"}));
  if (parsed.signal != 0 || parsed.timed_out) return failure("the compiler was stopped");
  if (!prefix.ok() || !parsed.ok()) return std::nullopt;
  return taken_names(prefix.out, read_if_present(base).value_or(""));
}

}  // namespace kninja

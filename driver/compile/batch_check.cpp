#include "driver/compile/batch_check.h"

#include "driver/compile/compiler.h"
#include "rules/batch/references.h"

namespace kninja {
namespace {

Expected<std::optional<ObjectFile>> compiled_object(Compiler& compiler) {
  KNINJA_ASSIGN(const ProcessResult run, compiler.compile());
  return value_of(ObjectFile::parse(run.ok() ? compiler.read_object() : ""));
}

}  // namespace

Error check_batch(const CompileJob& job, const Members& members) {
  // Optimised code differs by what was inlined, which a batch may change.
  CompileJob unoptimised = job;
  append(unoptimised.setup.flags, {"-O0", "-w"});
  KNINJA_ASSIGN(Compiler together, Compiler::create(unoptimised, {}));
  together.use_batch(*members[0]->kernel, members.size(),
                     batch_text(members, prelude_text(members, together.resolver())));
  KNINJA_ASSIGN(const std::optional<ObjectFile> batch, compiled_object(together));
  const Owners owners(members);
  for (size_t i = 0; i < members.size(); ++i) {
    // Some code compiles only when optimised. It must then at least compile alone as it is.
    KNINJA_ASSIGN(Compiler apart, Compiler::create(batch ? unoptimised : job, {}));
    apart.use_kernel(*members[i]->kernel);
    KNINJA_ASSIGN(const std::optional<ObjectFile> alone, compiled_object(apart));
    const std::string difference = !alone  ? "it does not compile alone"
                                   : batch ? differing_reference(*batch, owners, i, *alone)
                                           : "";
    if (!difference.empty())
      return failure(cat(members[i]->kernel->name, " differs in a batch: ", difference));
  }
  return Error::success();
}

}  // namespace kninja

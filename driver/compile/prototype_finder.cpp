#include "driver/compile/prototype_finder.h"

#include "rules/source/preprocessed.h"

namespace kninja {

const WordSet& PrototypeFinder::redefined(const Observer& observer) {
  const auto [known, is_new] = by_observer_.try_emplace(&observer);
  WordSet& words = known->second;
  if (!is_new) return words;
  const Command command = whole_command_of(job_.setup);
  for (const Meaning meaning : {Meaning::Define, Meaning::Undefine}) {
    for (const std::string& value : command.values(meaning))
      words.insert(value.substr(0, value.find_first_of("=(")));
  }
  for (const Input& input : observer.inputs()) {
    if (input.kind != Input::Kind::Content ||
        is_under_any(input.name, job_.setup.toolchain.include_dirs))
      continue;
    // What a wrapper script ran is among the inputs too.
    const std::string path = join_path(job_.context.root, input.name);
    if (!job_.setup.toolchain.is_wrapped || read_start(path, 4) != "\177ELF")
      words.merge(redefined_words(read_if_present(path).value_or("")));
  }
  return words;
}

Expected<std::string> PrototypeFinder::preprocessed_alone(const Kernel& kernel) const {
  if (std::string kept = alone_->kept_host_text(); !kept.empty()) return kept;
  KNINJA_ASSIGN(Compiler compiler, Compiler::create(job_, {}));
  Kernel plain = kernel;
  plain.aux_folder.clear();
  compiler.use_kernel(plain);
  KNINJA_ASSIGN(ProcessResult run, compiler.preprocess(preprocessor_passes(job_.setup)[0]));
  return run.ok() ? std::move(run.out) : "";
}

Expected<std::string> PrototypeFinder::find(const Member& member, const Strings& exports,
                                            const Observer& observer) {
  const Kernel& kernel = *member.kernel;
  WordSet used;
  std::string text = prototypes(kernel, exports, &used);
  if (std::ranges::none_of(used,
                           [&](const auto& word) { return redefined(observer).contains(word); }))
    return text;
  if (alone_ == nullptr)
    return expanded_prototypes(kernel, exports, *member.expanded_headers + member.expanded_body);
  KNINJA_ASSIGN(const std::string preprocessed, preprocessed_alone(kernel));
  const Preprocessed unit(preprocessed, job_.setup.toolchain.include_dirs);
  return expanded_prototypes(kernel, exports, unit.own_text(0, unit.tokens().size()));
}

}  // namespace kninja

// The runs of the compiler that serve one call: the compile, and the questions around it.
#pragma once

#include "driver/adopt/recipe.h"
#include "driver/base/process.h"
#include "driver/base/scratch.h"
#include "driver/inputs/compile_watch.h"
#include "driver/steps/nvcc_steps.h"
#include "rules/prefix/prefix.h"

namespace kninja {

class CallRunner {
 public:
  /// With `verifies`, every compile is watched.
  static Expected<CallRunner> create(const Recipe& recipe, bool verifies = false);

  /// Writes the call's outputs where it asks, and for a GPU its depfile too. What is added to the
  /// call only makes the compiler say what it read.
  Expected<ProcessResult> compile(const Prefix* prefix = nullptr);
  /// As compile(), for C and C++. Without a run, it is to be compiled here.
  Expected<Placement> compile_on_cluster(const PastCompile& expected);
  /// See ReadRest.
  Expected<ProcessResult> preprocess_after(const Prefix& prefix);
  /// Lets compile() run a GPU compiler's steps itself.
  void allow_steps(StepMeans& means) { step_means_ = &means; }
  bool steps_used_prefix() const { return step_means_ != nullptr && step_means_->used_prefix; }
  bool steps_mapped_lines() const { return step_means_ != nullptr && step_means_->mapped_lines; }
  bool steps_made_prefix() const { return step_means_ != nullptr && step_means_->made_prefix; }
  /// The files that the last compile() read, the source first. Empty if the compiler did not say.
  Expected<Strings> files_read();
  /// What the last compile()'s depfile lists: the user's if the compiler wrote that.
  Strings depfile_list() const;
  /// The call as it was typed, with the paths mapped if that was asked for.
  Expected<ProcessResult> compile_plainly();

  const CompileWatch& watch() const { return watch_; }

  /// The text that the compiler proper gets, of every pass. Nothing if preprocessing fails.
  Expected<std::optional<std::string>> expansion();
  /// What -MD or -MMD would list, for the source or else for `header`. Empty if that fails.
  Expected<Strings> ask_for_headers(bool with_system, const std::string& header = "");
  /// Where headers are looked for. The store keeps the answer.
  Expected<SearchReport> search_path(const Store& store);

  /// After compile(): whether a GPU compiler has put a hash of the source's path into symbols.
  bool hashed_the_path(std::string_view object) const;

 private:
  CallRunner(const Recipe& recipe, Scratch scratch, bool verifies);

  Process process(Strings first, const Strings& words, const Strings& last,
                  const Environment& more = {}) const;
  /// Without the source, the outputs and the options that choose what to do.
  Strings bare_words(bool with_macros) const;
  Strings source_words() const;
  Strings gpu_flags() const;
  Strings own_depfile() const;
  Expected<ProcessResult> run_nvcc();
  Expected<ProcessResult> run_clang_gpu();
  Strings kept_files(std::string_view suffix) const {
    return read_files_ending(scratch_.path(), suffix);
  }
  std::string own_file(std::string_view name) const { return join_path(scratch_.path(), name); }

  const Recipe& recipe_;
  const Call& call_;
  Scratch scratch_;
  CompileWatch watch_;
  StepMeans* step_means_ = nullptr;
};

}  // namespace kninja

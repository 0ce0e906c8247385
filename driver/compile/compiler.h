// Runs the compiler on one kernel or one batch, in a scratch folder of its own.
#pragma once

#include "driver/base/process.h"
#include "driver/base/scratch.h"
#include "driver/compile/unlisted_inputs.h"
#include "driver/inputs/observer.h"
#include "driver/job/job.h"
#include "driver/steps/nvcc_steps.h"
#include "rules/batch/header_macros.h"
#include "rules/batch/text.h"
#include "rules/compile/invocation.h"
#include "toolchains/host/gnu.h"

namespace kninja {

class Compiler {
 public:
  /// `seed` names what is compiled; see Invocation.
  static Expected<Compiler> create(const CompileJob& job, const RecipeKey& seed);

  void use_kernel(const Kernel& kernel);
  /// `first` is the first of the `members` kernels that `text` is made from.
  void use_batch(const Kernel& first, size_t members, BatchText text);
  /// For the text of a batch that this compiler is to read.
  IncludeResolver resolver();
  /// Those of the files that are not kninja's own, as the user spells them.
  Strings real_paths(const Strings& files) const;

  /// Paths in `err` are as the user spells them.
  Expected<ProcessResult> preprocess(const Strings& pass);
  Expected<ProcessResult> compile();
  /// As compile(), running a GPU compiler's steps. `name` is of the kernels, whatever their text.
  Expected<ProcessResult> compile_by_steps(StepMeans& means, const RecipeKey& name);
  /// As compile(), for C and C++. Nothing if it is to be compiled here.
  Expected<std::optional<ProcessResult>> compile_on_cluster(StepMeans& means,
                                                            const PastCompile& expected);
  /// As compile(). Nothing if the prefix could have changed the result, which is then to be made
  /// without it.
  Expected<std::optional<ProcessResult>> compile_with(const Prefix& prefix);
  /// See ReadRest.
  Expected<ProcessResult> preprocess_after(const Prefix& prefix);
  /// As compile(), on another machine, with `slot` given up meanwhile. Nothing if it has to be
  /// compiled here after all; `warning` is then set if the launcher is to blame.
  Expected<std::optional<ProcessResult>> compile_elsewhere(std::optional<Slot>& slot,
                                                           std::string& warning);
  /// Empty if the compiler wrote none.
  std::string read_object() const;
  /// The preprocessed host code, if the compile has left it, as nvcc's does. Otherwise empty.
  std::string kept_host_text() const;
  std::string output_path() const { return invocation_.object(); }
  /// What ptxas said in the last compile().
  const GpuUsages& usages() const { return usages_; }
  /// After compile(): see rules/batch/gpu_resources.h.
  bool kernels_may_share_resources() const;

  /// Reads these headers for what they do with macros.
  void scan_macros(const Strings& files, const Strings& vendor_dirs, const OwnedNames& watched,
                   HeaderMacros& macros) const;

  /// Before compile(): looks at what the compiler may use for these kernels without listing it.
  void observe_before(Observer& observer, const std::vector<const Kernel*>& kernels);
  /// Makes observe() speak for this member of the batch, which alone would read `files`. If there
  /// are none, it reads what the batch does.
  void observe_as(const Kernel& member, Strings files);
  /// After compile(): gives `observer` everything that the object depends on, except the kernel's
  /// own source. Returns whether the user's headers refer to any of the `watched` macros.
  Expected<bool> observe(Observer& observer, const OwnedNames& watched);
  /// Whether observe() found that the project has precompiled the kernel's first header.
  bool has_own_pch() const { return has_own_pch_; }

  /// After a compile: the headers that it read.
  Strings headers_read() const { return real_paths(listed_files().value_or(Strings())); }

 private:
  using RunCompile = std::function<Expected<ProcessResult>(const Process&)>;

  /// What the preprocessor's passes show of the last compile. A batch's members share it.
  struct Expansion {
    bool failed = false;
    bool reads_clock = false;
    Strings assembly;
  };

  Compiler(const CompileJob& job, Scratch scratch, const RecipeKey& seed);

  Expected<ProcessResult> run(const Strings& argv, bool is_compile = false);
  void set_macros(std::vector<Macro> macros);
  std::string real_path(const std::string& path) const;
  std::optional<Strings> listed_files() const;
  Strings kept_texts(std::string_view suffix) const;
  Expected<Expansion> expand();
  Error observe_expansion(Observer& observer);
  Error observe_assembly(Observer& observer);
  Expected<ProcessResult> run_compile();
  Error write_named_depfile(const Scans& scans) const;

  const CompileJob& job_;
  Scratch scratch_;
  Invocation invocation_;
  RecipeKey seed_;
  RunCompile run_instead_;  ///< If set, it does what the compiler's call would.
  UnlistedInputs unlisted_{job_};
  std::vector<Macro> macros_;
  const Kernel* kernel_ = nullptr;  ///< The kernel, or the batch's first.
  SearchReport search_;
  GpuUsages usages_;
  std::optional<Expansion> expansion_;
  bool has_own_pch_ = false;
  Strings files_of_member_;
  Strings found_before_;       ///< Unlisted files that must still be there after the compile.
  Strings precompiled_;        ///< See only_precompiled().
  Strings files_with_prefix_;  ///< What a plain compile would list, after one with a prefix.
};

}  // namespace kninja

#include "driver/library/graph_run.h"

#include "driver/job/messages.h"
#include "driver/library/access.h"
#include "driver/pipeline/pipeline.h"

namespace kninja::jit {
namespace {

/// Equal specs are built once, but each has variables of its own, as it has on a hit.
Outcome copy_of(Outcome outcome) {
  if (!outcome.error.empty()) return outcome;
  const std::string copy =
      cat(parent_path(outcome.path), "/", random_name(), "-", file_name(outcome.path));
  Expected<Digest> digest = digest_file(outcome.path);
  if (Error error = digest ? copy_verified(outcome.path, copy, *digest, 0700).takeError()
                           : digest.takeError())
    return {llvm::toString(std::move(error))};
  outcome.path = copy;
  return outcome;
}

class Collector {
 public:
  Collector(GraphRun& run, Pipeline& pipeline, std::shared_ptr<const Scratch> folder)
      : run_(run), actions_(pipeline.planner().actions()), folder_(std::move(folder)) {
    const JobResult& cached = pipeline.current_plan().cached;
    add(cached);
    notes_.add({.messages = cached.messages, .remote_faults = cached.remote_faults});
  }

  void add(const JobResult& result) {
    for (const KernelResult& kernel : result.kernels) kernels_[kernel.key] = kernel;
  }

  void settle(const std::string& name, const JobResult& link) {
    const auto planned =
        std::ranges::find(actions_.libraries, name,
                          [](const PlannedLibrary& library) { return library.job.setup.name; });
    const auto built = std::ranges::find(link.libraries, name, &LibraryResult::name);
    JobResult own{.messages = link.messages, .failures = link.failures};
    own.add(std::exchange(notes_, {}));
    Outcome outcome;
    for (const size_t index : planned->kernels) {
      const auto kernel = kernels_.find(actions_.kernels[index].action.key);
      if (kernel == kernels_.end()) continue;
      own.kernels.push_back(kernel->second);
      outcome.compiled += kernel->second.compiled && !kernel->second.is_support ? 1 : 0;
    }
    MessageWriter(false, [&](std::string_view text) { outcome.warnings += text; }).report(own);
    if (built == link.libraries.end()) {
      Strings summaries;
      for (const Failure& failure : link.failures) summaries.push_back(failure.summary);
      // The command that repeats a failure names files in the folder.
      outcome = {.error = std::string(trim(cat(join(summaries, "\n"), "\n", outcome.warnings))),
                 .files = folder_};
    } else {
      outcome.path = built->path;
      outcome.header = read_if_present(cat(folder_->path(), "/include/", name, ".h")).value_or("");
      outcome.gpu_archs = gpu_archs_of(planned->job.requirements);
      outcome.files = folder_;
    }
    const auto [first, end] = run_.promises.equal_range(name);
    for (auto equal = std::next(first); equal != end; ++equal)
      equal->second->settle(copy_of(outcome));
    first->second->settle(outcome);
  }

 private:
  GraphRun& run_;
  const Actions& actions_;
  std::shared_ptr<const Scratch> folder_;
  std::map<RecipeKey, KernelResult> kernels_;
  JobResult notes_;  ///< The plan's. The first library to end passes them on.
};

Error build(GraphRun& run) {
  KNINJA_ASSIGN(const std::string program, find_own_program());
  KNINJA_ASSIGN(const std::shared_ptr<const Scratch> folder,
                loadable_folder({{"TMPDIR", run.parent->path()}}));
  const Request request{.build_dir = folder->path(), .independent = true};
  KNINJA_ASSIGN(Pipeline pipeline,
                Pipeline::prepare(request, std::move(run.project),
                                  without_failed_remote(run.environment), program));
  KNINJA_TRY(pipeline.plan());
  const Plan& plan = pipeline.current_plan();
  for (const Edge& edge : plan.edges) run.graph->total += edge.kernels;

  note_remote_failure(plan.cached.remote_faults);
  size_t before_upload = std::ranges::count_if(plan.edges, std::not_fn(&Edge::uploads));

  Collector collector(run, pipeline, folder);
  for (const LibraryResult& library : plan.cached.libraries)
    collector.settle(library.name, {.libraries = {library}});
  const auto on_result = [&](const Edge& edge, const JobResult& result) {
    run.graph->done += edge.kernels;
    if (edge.uploads()) {
      // No future is left to tell.
      note_remote_failure(result.remote_faults);
      MessageWriter(false, write_to_stderr).report(result);
    } else if (--before_upload == 0) {
      run.graph->only_uploads = true;
    }
    collector.add(result);
    if (edge.links()) collector.settle(edge.job.substr(kLinkPrefix.size()), result);
  };
  return pipeline.run({on_result, [] {}, &run.graph->stop});
}

}  // namespace

void GraphRun::run() {
  const std::string error = llvm::toString(build(*this));
  for (const auto& [name, promise] : promises)
    promise->settle({error.empty() ? "the build ended without a result" : error});
}

}  // namespace kninja::jit

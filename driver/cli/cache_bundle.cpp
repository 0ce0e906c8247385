// cache export and import.
#include "driver/base/machine.h"
#include "driver/base/scratch.h"
#include "driver/cli/commands.h"
#include "driver/package/bundle.h"
#include "driver/pipeline/project.h"
#include "driver/store/maintenance.h"
#include "driver/tune/tuner.h"

namespace kninja {
namespace {

/// Builds it in a new directory, where all that it needs must come through the store.
Expected<bool> add_project(Invoker invoker, Request request, BundleList& list) {
  KNINJA_ASSIGN(const Scratch scratch, Scratch::create(variable(invoker.environment, "TMPDIR")));
  KNINJA_ASSIGN(const ProjectSpec project, load_project(request, invoker.environment));
  const std::string log = invoker.environment["KNINJA_USE_LOG"] = scratch.path() + "/used";
  request.build_dir = scratch.path() + "/build";
  KNINJA_ASSIGN(Pipeline pipeline,
                Pipeline::prepare(request, project, invoker.environment, invoker.program));
  KNINJA_ASSIGN(const bool built, run_build(invoker, pipeline, {.names_outputs = false}));
  if (!built) return false;
  KNINJA_TRY(
      tune_project({request, invoker.environment, invoker.program, {}, TuneMode::Recall}, project)
          .takeError());
  KNINJA_TRY(add_use_log(log, list));
  return true;
}

std::string bundle_text(const BundleCounts& counts) {
  return cat(counted(counts.recipes, "recipe"), ", ", counted(counts.problems, "tuned problem"),
             ", ", counted(counts.keys, "guarded key"), " and ", counted(counts.blobs, "blob"),
             " of ", size_text(counts.bytes), "\n");
}

}  // namespace

Expected<int> cache_export_command(const Invoker& invoker, const std::string& file,
                                   const std::optional<Request>& project,
                                   const std::string& use_log) {
  // The arguments are easily swapped, which would overwrite a manifest.
  if (const auto stamp = stamp_of(file); stamp && stamp->size > 0 && !is_bundle(file))
    return usage_error(cat("'", file, "' exists and is not a bundle, so it is left as it is"));
  KNINJA_ASSIGN(const Store store, open_store(invoker, project.has_value()));
  BundleList list = project || !use_log.empty() ? BundleList() : all_of_store(store);
  if (!use_log.empty()) KNINJA_TRY(add_use_log(use_log, list));
  if (project) {
    KNINJA_ASSIGN(const bool built, add_project(invoker, *project, list));
    if (!built) return kFailed;
  }
  KNINJA_ASSIGN(const BundleCounts counts, write_bundle(store, list, absolute_path(file)));
  write_to_stdout("exported " + bundle_text(counts));
  if (counts.lost > 0)
    write_to_stdout(
        cat("left out ", counted(counts.lost, "file"), " that the cache no longer has whole\n"));
  return 0;
}

Expected<int> cache_import_command(const Invoker& invoker, const std::string& file) {
  KNINJA_ASSIGN(const Store store, open_store(invoker, true));
  Expected<BundleCounts> counts = import_bundle(store, file);
  if (!counts)
    return failure(cat("cannot import '", file, "': ", llvm::toString(counts.takeError())));
  write_to_stdout("imported " + bundle_text(*counts));
  const uint64_t cap = store.location().max_size;
  if (cap != 0 && counts->bytes > cap)
    write_to_stdout(cat("that is more than the cache's ", size_text(cap),
                        "; raise KNINJA_CACHE_MAX_SIZE, or the next build evicts some\n"));
  return 0;
}

}  // namespace kninja

// Decides by content what is fresh, and makes jobs of the rest.
#pragma once

#include "driver/cluster/bridge.h"
#include "driver/job/settings.h"
#include "driver/plan/batches.h"
#include "driver/remote/records.h"
#include "driver/runner/runner.h"

namespace kninja {

/// A Ninja edge. Its job file is in the work folder.
struct Edge {
  std::string job;
  std::string description;
  Strings after;       ///< Jobs whose results it needs.
  size_t kernels = 0;  ///< How many it compiles.

  bool links() const { return job.starts_with(kLinkPrefix); }
  bool uploads() const { return job == kUploadJob; }
};

struct Target {
  std::string library;
  std::string path;    ///< The stable link, from the build directory.
  std::string job;     ///< Empty if it is in place.
  std::string header;  ///< In the include folder, or empty.
};

struct Plan {
  std::vector<Edge> edges;  ///< The slowest first.
  std::vector<Target> targets;
  JobResult cached;  ///< The kernels that hit, and the libraries that are in place.
  size_t total_kernels = 0;
  size_t downloaded = 0;  ///< Of the kernels that hit.
  std::string root;       ///< Where the paths in diagnostics start, if that is one folder.
};

/// One project at one moment, with its keys made.
class Planner {
 public:
  static Expected<std::unique_ptr<Planner>> create(const Request& request,
                                                   const ProjectSpec& project,
                                                   const Environment& environment);

  /// Puts cached libraries in place and fills the work folder for the rest. The caller holds the
  /// build directory's lock.
  Expected<Plan> plan();
  /// Jobs that compile each cached kernel again, in the batch that it came from, storing nothing.
  Expected<Plan> plan_comparison();

  /// The records of the kernels that hit. Changes nothing.
  std::vector<std::optional<Record>> look_up();
  /// The batches for the kernels without a record. A reproducible batch is all there or all
  /// missing, so this may take records away.
  Expected<std::vector<Batch>> batches_of_missing(std::vector<std::optional<Record>>& records);
  CompileJob job_for(const Batch& batch) const;

  const JobContext& context() const { return context_; }
  const Store& store() const { return store_; }
  Actions& actions() { return actions_; }
  Lookup& lookup() { return lookup_; }

 private:
  Planner(JobContext context, const Environment& environment);

  using Records = std::vector<std::optional<Record>>;

  Error clear_work_folder() const;
  std::optional<Record> find(size_t kernel);
  RecipeKey index_name() const;
  /// Asks the remote for those of `kernels` that have no record.
  void pull_kernels(const std::vector<size_t>& kernels, Records& records, Plan& plan);
  Expected<std::vector<bool>> use_cached_libraries(const Records& records, JobResult& cached);
  /// Copies the objects of those of `kernels` that hit into the work folder.
  Error fetch_objects(const std::vector<size_t>& kernels, Records& records, Plan& plan);
  Expected<std::vector<Batch>> batches_among(const std::vector<size_t>& kernels, Records& records);
  Error finish(Plan& plan);
  Error add_compile_edges(std::vector<Batch> batches, std::optional<CompileMode> mode, Plan& plan,
                          Strings& job_of_kernel);
  Error add_link_edges(const std::vector<bool>& in_place, const Strings& job_of_kernel, Plan& plan);

  JobContext context_;
  std::optional<Bridge> bridge_;
  std::string cluster_warning_;
  Environment environment_;
  Store store_;
  DigestCache digests_;
  ToolchainFinder toolchains_;
  Lookup lookup_;
  uint32_t shard_ = 0;
  uint32_t shards_ = 0;
  std::unique_ptr<Remote> remote_;  ///< Null if none is set.
  std::optional<RecordPuller> puller_;
  Actions actions_;
  std::optional<std::vector<Batch>> fixed_batches_;
};

}  // namespace kninja

#include "driver/runner/upload_job.h"

#include "driver/base/process.h"
#include "driver/remote/records.h"

namespace kninja {

void upload_results(const UploadJob& job, const JobResult& results, Remote& remote) {
  std::vector<UsedRecord> used;
  for (const std::vector<KernelResult>* list : {&results.kernels, &results.links}) {
    for (const KernelResult& one : *list) {
      // One that must not be cached has no list of inputs.
      if (one.record.inputs != Digest()) used.push_back({one.key, one.record, one.compiled});
    }
  }
  push_records(remote, Store(job.context.store), used,
               job.is_whole ? std::optional(job.index) : std::nullopt);
}

Error run_upload_job(const UploadJob& job, const OuterBuild& /*outer*/, JobResult& result) {
  const int64_t begin = now();
  KNINJA_ASSIGN(const std::unique_ptr<Remote> remote, Remote::open(current_environment()));
  if (!remote) return Error::success();
  UploadJob own = job;
  JobResult all;
  for (const std::string& source : job.sources) {
    const auto earlier =
        value_of(read_work_file<JobResult>(join_path(job.context.build_dir, result_file(source))));
    own.is_whole &= earlier && earlier->failures.empty();
    if (earlier) all.add(*earlier);
  }
  upload_results(own, all, *remote);
  if (!job.has_warned) result.remote_faults = remote->take_faults();
  result.events.push_back({"upload", "", begin, now()});
  return Error::success();
}

}  // namespace kninja

#include "driver/runner/runner.h"

#include "driver/base/interrupt.h"
#include "driver/compile/compile_job.h"
#include "driver/generate/generator.h"
#include "driver/job/messages.h"
#include "driver/link/link_job.h"
#include "driver/runner/upload_job.h"
#include "driver/store/maintenance.h"

namespace kninja {
namespace {

template <class Job>
Expected<bool> run(const std::string& name,
                   Error (*action)(const Job&, const OuterBuild&, JobResult&),
                   const OuterBuild& outer, bool speak) {
  KNINJA_ASSIGN(const Job job, read_work_file<Job>(job_file(name)));
  JobResult result;
  if (Error error = action(job, outer, result))
    result.failures.push_back({llvm::toString(std::move(error))});
  KNINJA_TRY(check_interrupt());
  collect_if_full(Store(job.context.store));
  if (speak) {
    MessageWriter(job.context.colors, write_to_stderr, job.context.root).report(result);
    for (const Failure& failure : result.failures)
      write_to_stderr(cat("kninja: error: ", failure.summary, "\n"));
  }
  KNINJA_TRY(write_work_file(result_file(name), result));
  return result.failures.empty() || job.context.independent;
}

Error compile_or_generate(const CompileJob& job, const OuterBuild& outer, JobResult& result) {
  return run_compile_job(job, outer, result, run_generators);
}

}  // namespace

Expected<bool> run_job(const std::string& name, const OuterBuild& outer, bool speak) {
  if (name == kUploadJob) return run(name, run_upload_job, outer, speak);
  return name.starts_with(kLinkPrefix) ? run(name, run_link_job, outer, speak)
                                       : run(name, compile_or_generate, outer, speak);
}

}  // namespace kninja

// The last edge of a build that may write to the remote.
#pragma once

#include "driver/job/job.h"
#include "driver/remote/remote.h"
#include "driver/schedule/outer_build.h"

namespace kninja {

/// Finds the remote in this process's environment. A remote that fails is a message, not a failure.
Error run_upload_job(const UploadJob& job, const OuterBuild& outer, JobResult& result);

/// Sends what the remote lacks of the records in `results`, hits included.
void upload_results(const UploadJob& job, const JobResult& results, Remote& remote);

}  // namespace kninja

// What KNINJA_VERIFY=1 adds to a batch: its members are compiled alone too, and compared with it.
#pragma once

#include "driver/job/job.h"
#include "rules/batch/member.h"

namespace kninja {

/// Fails, and names the kernel and the reference, if a member's code refers to anything else in the
/// batch than alone. `includers` are those whose preludes the batch has.
Error check_batch(const CompileJob& job, const Members& members);

}  // namespace kninja

// One call of a compilation database, as the work of a Ninja edge.
#pragma once

#include "driver/adopt/launcher.h"
#include "driver/database/database.h"
#include "driver/job/job.h"

namespace kninja {

/// Starts the names of these jobs.
inline constexpr std::string_view kCallPrefix = "call-";

/// It holds no environment, which may have credentials. The edge inherits that.
struct CallJob {
  std::string directory;
  Strings argv;
  std::string source;  ///< Absolute, as are the next two, which are empty if they are not known.
  std::string output;
  std::string depfile;
  bool lists_headers = false;  ///< Whether the call writes a depfile, named or not.
  bool colors = false;

  std::string name;  ///< For people.

  KNINJA_FIELDS(directory, argv, source, output, depfile, lists_headers, colors, name)
};

/// A path from the working directory if it lies beneath that, and safe to print.
std::string shown_path(const std::string& directory, const std::string& path);

CallJob make_call_job(const ListedCall& listed, bool colors);

// These three move the process to the job's directory while they run.

Expected<Outcome> foresee_job(const CallJob& job, const Environment& environment);
/// They would miss, and are about to be made, so many at a time.
void announce_jobs(const std::vector<const CallJob*>& jobs, const Environment& environment,
                   unsigned at_once);
/// A call that fails, or cannot be made, is a result with a failure.
JobResult do_call_job(const CallJob& job, const Environment& environment);

/// What the edge of this name runs, in the build directory. It writes the job's result.
Error run_call_edge(const std::string& name, const Environment& environment);

}  // namespace kninja

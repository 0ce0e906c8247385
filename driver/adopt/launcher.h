// One compiler call of a build that kninja did not write: what kninja-cc does.
#pragma once

#include "driver/adopt/outcome.h"
#include "driver/base/process.h"
#include "driver/schedule/slots.h"

namespace kninja {

/// A call made in this process's working directory.
struct CallRequest {
  Strings argv;  ///< The compiler, by name or path, and its arguments. ccache may stand first.
  Environment environment;
  bool terminal = false;  ///< Whether its diagnostics go to one.
};

struct CallReply {
  Outcome outcome;
  /// If not empty, nothing has been run or written, and the caller is to run this, in the
  /// request's environment with kNestedVariable set. The first word is a path.
  Strings plain_argv;
  ProcessResult result;  ///< Otherwise, what the plain call prints and returns.
  /// If set, it holds one of the machine's slots, and is to stay open while the plain call runs.
  std::optional<Slot> slot;
};

/// Serves the call from the cache, or compiles it, and logs the outcome. An error means that there
/// is no such compiler, or an interrupt.
Expected<CallReply> run_call(const CallRequest& request);

/// Says what run_call() would do, and why. Compiles and writes nothing. For a miss the kind is
/// Compiled, and `microseconds` is what the compile took last time, or 0.
Expected<Outcome> foresee_call(const CallRequest& request);

}  // namespace kninja

// What `wrap` and the build of a database both set up around many compiler calls.
#pragma once

#include "driver/adopt/outcome.h"
#include "driver/base/scratch.h"
#include "toolchains/support/toolchain.h"

namespace kninja {

inline constexpr const char* kMapPathsSwitch = "KNINJA_MAP_PATHS";

/// For calls that run in other folders: kninja's settings with absolute paths, and KNINJA_BASE_DIR
/// set. A malformed setting is an error. A cache that cannot be written gets a warning.
Expected<Environment> environment_for_calls(Environment environment);

/// Collects the outcomes of the calls that are made in its environment.
class CallSession {
 public:
  static Expected<CallSession> open(const Environment& environment);

  const Environment& environment() const { return environment_; }
  /// A private folder, whose path needs no quoting.
  const std::string& folder() const { return scratch_.path(); }

  /// Also hands the outcomes to a `kninja wrap` around this process.
  std::vector<Outcome> finish() const;

 private:
  CallSession(Scratch scratch, Environment environment);

  Scratch scratch_;
  Environment environment_;
  std::string log_;
  std::string outer_log_;
};

}  // namespace kninja

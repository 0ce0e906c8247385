// Takes libraries from the store with no build directory and no process. It keeps toolchains and
// digests between calls, so a hit costs a stat of each input.
#pragma once

#include "driver/library/outcome.h"
#include "driver/probe/toolchain_finder.h"
#include "driver/store/lookup.h"

namespace kninja::jit {

/// For one thread at a time.
class Finder {
 public:
  Finder(JobContext context, Environment environment, std::shared_ptr<const Scratch> folder);

  bool serves(const std::string& root, const Environment& environment) const {
    return root == context_.root && environment == environment_;
  }

  /// Forgets what may have changed since the last call.
  void look_again();
  /// Nothing on a miss. An error is one that a build of this library would have too.
  Expected<std::optional<Outcome>> find(const LibrarySpec& library);

 private:
  JobContext context_;
  Environment environment_;
  std::shared_ptr<const Scratch> folder_;
  Store store_{context_.store};
  DigestCache digests_{store_, ""};
  ToolchainFinder toolchains_{context_, environment_, store_, digests_};
  std::optional<Lookup> lookup_;
};

}  // namespace kninja::jit

// Finds a call's result, here or on the remote, and says why there is none.
#pragma once

#include "driver/adopt/call_runner.h"
#include "driver/remote/remote.h"

namespace kninja {

struct CallHit {
  Record record;
  CallResult result;
};

class CallFinder {
 public:
  CallFinder(const Recipe& recipe, const Store& store, DigestCache& digests)
      : recipe_(recipe), store_(store), lookup_(recipe.lookup(store, digests)) {}

  /// May run the preprocessor, once for a result: see CallResult.
  Expected<std::optional<CallHit>> find();
  /// Brings a result into the store, if the remote has one.
  void pull(Remote& remote);

  /// Whether a result from another folder was found to have that folder's path in it.
  bool saw_paths() const { return saw_paths_; }
  /// After find() has missed: fills in `changes` and `missed_for_paths`.
  void explain_miss(Outcome& outcome);

 private:
  /// Returns whether the result can serve this call.
  Expected<bool> complete(CallHit& hit);

  const Recipe& recipe_;
  const Store& store_;
  Lookup lookup_;
  bool saw_paths_ = false;
};

/// Writes the hit's files, and returns what the call prints.
Expected<ProcessResult> serve(const Recipe& recipe, CallHit& hit);

}  // namespace kninja

// The connection to this machine's Ray driver, rules/embedded/files/cluster_bridge.py.
//
// Both sides write lines of JSON. The bridge begins with the cluster's "cores". A build may then
// send one step, and hears of each change of its "state": "queued" while the cluster is full,
// "sent", "started" and at last "ended". Hanging up cancels the step.
#pragma once

#include <chrono>

#include "driver/base/files.h"
#include "driver/job/job.h"
#include "rules/spec/json.h"

namespace kninja {

/// For a cluster that could not be used. The build goes on without it.
std::string cluster_warning(const ClusterSettings& settings, std::string_view cause);

class Bridge {
 public:
  /// A build begins with Now. Its steps would each wait for a cluster that is down.
  enum class Retry : uint8_t { Now, AfterAWhile };

  /// Starts the bridge unless it is running. It stays while any connection is open.
  static Expected<Bridge> connect(const ClusterSettings& settings, Retry retry);

  unsigned cores() const { return cores_; }

  Error send(const llvm::json::Value& message) const;
  /// Nothing if no message came in that time.
  Expected<std::optional<llvm::json::Object>> receive(std::chrono::milliseconds time);

 private:
  static std::optional<Bridge> reach(const std::string& folder);

  FileDescriptor socket_;
  std::string unread_;
  unsigned cores_ = 0;
};

/// For the start of a build. Raises the context's `jobs` to fill its cluster, if it has one. Keep
/// the result while the build runs. A cluster that cannot be used is dropped, and `warning` says
/// why.
std::optional<Bridge> join_cluster(JobContext& context, std::string& warning);

}  // namespace kninja

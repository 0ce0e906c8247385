// The one pipeline under every front: spec, actions, look-up, graph, Ninja, outputs.
#pragma once

#include "driver/pipeline/supervisor.h"

namespace kninja {

/// A build directory, locked and planned.
class Pipeline {
 public:
  /// `program` is the kninja that edges run. A bad manifest leaves the build directory as it was.
  static Expected<Pipeline> prepare(const Request& request, Environment environment,
                                    std::string program);

  /// For a project that is not the request's manifest.
  static Expected<Pipeline> prepare(const Request& request, ProjectSpec project,
                                    Environment environment, std::string program);

  /// Plans, puts cached libraries in place, and writes compile_commands.json.
  Error plan();
  /// Plans to compile cached kernels again, for comparison.
  Error plan_comparison();
  const Plan& current_plan() const { return plan_; }
  Planner& planner() { return *planner_; }

  /// Records the request for plain `ninja`, with the tool choices in `environment`.
  Error remember(const Environment& environment) const;
  /// Writes build.ninja with the plan's edges, or without them if this process will run them.
  /// Returns whether it differs from what was there.
  Expected<bool> write_graph(bool with_edges) const;

  /// Starts Ninja only if the plan has edges.
  Error run(const Listener& listener) const;

 private:
  Pipeline(Request request, ProjectSpec project, Environment environment, std::string program,
           LockFile lock);

  Error upload_after_failure(const Listener& listener) const;

  Request request_;
  ProjectSpec project_;
  std::unique_ptr<Environment> environment_;  ///< The planner refers to it.
  std::string program_;
  LockFile lock_;
  std::unique_ptr<Planner> planner_;
  Plan plan_;
};

}  // namespace kninja

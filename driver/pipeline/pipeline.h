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

  /// As plan(), for a directory where plain `ninja` is to work. It records the request, with the
  /// tool choices in `remembered`, and writes build.ninja with the plan's edges, or without them if
  /// this process will run them. Returns whether build.ninja differs from what was there.
  Expected<bool> plan_and_write(const Environment& remembered, bool with_edges);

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

// Builds the libraries of one submission that the store lacks, as one Ninja graph.
#pragma once

#include "driver/library/outcome.h"

namespace kninja::jit {

struct GraphRun {
  ProjectSpec project;
  std::multimap<std::string, std::shared_ptr<Promise>> promises;  ///< By library.
  Environment environment;
  std::shared_ptr<const Scratch> parent;  ///< The process's own folder, which goes when it exits.
  std::shared_ptr<Graph> graph = std::make_shared<Graph>();

  /// Settles each promise as soon as its library is linked or has failed.
  void run();
};

}  // namespace kninja::jit

// How a submitted library ended, and the place where that is awaited.
#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>

#include "driver/base/scratch.h"
#include "driver/include/kninja/kninja.h"
#include "rules/link/description.h"

namespace kninja::jit {

struct Outcome {
  std::string error;  ///< If it is set, only `files` may be too.
  std::string path;
  std::string header;
  Strings gpu_archs;
  std::string warnings;
  size_t compiled = 0;
  std::shared_ptr<const void> files;  ///< Keeps `path` in place.
};

/// A scratch folder that a child of fork() leaves alone.
Expected<std::shared_ptr<const Scratch>> loadable_folder(const Environment& environment);

Strings gpu_archs_of(const Requirements& requirements);

/// What the libraries of one Ninja graph have in common.
struct Graph {
  std::atomic<size_t> done = 0;
  std::atomic<size_t> total = 0;
  std::atomic<size_t> awaited = 0;  ///< Libraries that have no outcome yet.
  std::atomic<bool> stop = false;
  /// All else has ended. The process waits for this at exit.
  std::atomic<bool> only_uploads = false;
};

class Promise {
 public:
  /// Only the first outcome counts.
  bool settle(Outcome outcome);
  /// Takes no lock, so a child of fork() may ask.
  const Outcome* outcome() const { return is_settled_ ? &*outcome_ : nullptr; }
  /// Null if it is not there by then. It never changes afterwards.
  const Outcome* wait_for(std::chrono::milliseconds time);

  std::shared_ptr<Graph> graph;  ///< Set before the promise is shared, or never.
  Strings linked;                ///< Likewise: the files that the library's `link` names.

 private:
  std::mutex mutex_;
  std::condition_variable settled_;
  std::optional<Outcome> outcome_;
  std::atomic<bool> is_settled_ = false;
};

}  // namespace kninja::jit

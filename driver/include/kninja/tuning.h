// Finds the fastest variant for each shape, and keeps timings: kninja's, and other tuners'.
// Each function throws BuildError if it fails. See docs/tuning.md.
#pragma once

#include <cstdint>

#include "kninja.h"

#pragma GCC visibility push(default)

namespace kninja {

/// One problem on one device. Another tuner may put any text in these.
struct TuningKey {
  std::string kernel;
  std::string toolchain;
  std::string device;
  std::map<std::string, int64_t> shape;
  std::string precision;
  std::string tag;
};

struct Timing {
  std::string candidate;
  double seconds = 0;         ///< Of one call. 0 if unknown.
  std::string config;         ///< A JSON object, or empty.
  std::string status = "ok";  ///< Or "wrong", "crashed", "hung" or "unbuilt".
  double spread = 0;          ///< The median sample's time over the best one's, less 1.
  uint32_t samples = 0;
  std::string detail;
};

struct Timings {
  TuningKey key;
  std::vector<Timing> timings;  ///< When read: the fastest first, and those that failed last.

  /// Null if none is right.
  const Timing* winner() const {
    return timings.empty() || timings[0].status != "ok" ? nullptr : timings.data();
  }
};

struct TuneOptions {
  bool force = false;  ///< Measure again, whatever is stored.
  /// Both are called on the caller's thread, and must not throw. The second is asked ten times a
  /// second.
  std::function<void(const std::string&)> on_progress;
  std::function<bool()> is_cancelled;
};

struct Tuning {
  std::vector<Timings> shapes;
  size_t compiled = 0;
  size_t measured = 0;
  std::string table;
  std::string html;
  std::string warnings;
};

/// For the sources that have a `tune` key. Submitting the same spec then builds the winners.
Tuning tune(const Spec& spec, const TuneOptions& options = {});

/// Adds to the key's timings, replacing those of the same candidates.
void put_timings(const Timings& timings);
Timings get_timings(const TuningKey& key);

}  // namespace kninja

#pragma GCC visibility pop

// The child process that checks and times candidates on one shape.
//
// It says what it does, a line at a time, so that its parent knows whom to blame if it dies:
//
//   process PID        first of all
//   loaded, ready      the library is loaded; the harness is set up and the reference has run
//   begin I            candidate I is about to run
//   right I, wrong I WHY, sample I SECONDS
//   fault WHY          whatever was running has failed, and the process ends
//   done
#pragma once

#include "rules/spec/spec.h"

namespace kninja {

struct Contender {
  std::string symbol;
  std::vector<Macro> variant;
  bool is_checked = false;  ///< By an earlier process.

  KNINJA_FIELDS(symbol, variant, is_checked)
};

struct Trial {
  std::string library;
  Shape shape;
  std::vector<Contender> contenders;
  double tolerance = 0;
  /// Seconds, or 0. Lets losers be dropped though no winner is among these.
  double best_known = 0;

  KNINJA_FIELDS(library, shape, contenders, tolerance, best_known)
};

/// What `kninja trial FILE` does. It ends the process.
[[noreturn]] void run_trial(const Trial& trial);

}  // namespace kninja

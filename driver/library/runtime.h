// What the library keeps for a whole process: the finder, and the graphs that are running.
#pragma once

#include <sys/types.h>

#include "driver/library/outcome.h"

namespace kninja::jit {

/// A future's hold on its promise.
class Ticket {
 public:
  Ticket(Spec spec, Environment environment, std::shared_ptr<Promise> promise);
  ~Ticket();

  /// A child of fork() submits the library again if it had not ended, since the thread that would
  /// settle it is the parent's, or if the parent has since removed its file.
  Promise& promise();

 private:
  struct Hold;

  Spec spec_;
  Environment environment_;
  std::atomic<Hold*> hold_;
};

/// What comes of a library that is in the store. Taking it never touches the remote.
enum class Hits : uint8_t { Take, Upload };

std::vector<Future> submit_all(std::vector<Spec> specs, const Environment& environment,
                               Hits hits = Hits::Take);

}  // namespace kninja::jit

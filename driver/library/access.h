// What each call of the library needs of its process: the store, the remote and the program.
#pragma once

#include "driver/include/kninja/kninja.h"
#include "driver/remote/remote.h"

namespace kninja::jit {

/// Leaves out the remote for a minute after it has failed, or every call would wait for it anew.
Environment without_failed_remote(Environment environment);
/// Starts that minute if the remote is down.
void note_remote_failure(const RemoteFaults& faults);

class CacheAccess {
 public:
  static Expected<std::unique_ptr<CacheAccess>> open(const Environment& environment);
  /// Prints the remote's warning, if there is one.
  ~CacheAccess();

  Store store;
  std::unique_ptr<Remote> remote;  ///< May be null.

 private:
  explicit CacheAccess(StoreLocation location) : store(std::move(location)) {}
};

/// The program that edges run must be of this library's own version, so PATH is not asked.
Expected<std::string> find_own_program();

inline void throw_if(Error error) {
  if (error) throw BuildError(std::string(trim(llvm::toString(std::move(error)))));
}

template <class T>
T or_throw(Expected<T> result) {
  throw_if(result.takeError());
  return std::move(*result);
}

}  // namespace kninja::jit

// A server or folder that keeps small values by digest. Each call is one round trip, or near it.
#pragma once

#include <atomic>
#include <chrono>
#include <cmath>

#include "driver/base/digest.h"
#include "driver/remote/settings.h"

namespace kninja {

/// nginx takes no larger body unless it is told to, and other servers take more.
inline constexpr size_t kLargestValue = size_t{1} << 20;

/// The names are bazel-remote's. A value in Content has its address for its SHA-256.
enum class Space : uint8_t { Actions, Content };
inline std::string_view space_name(Space space) { return space == Space::Actions ? "ac" : "cas"; }

/// With Presence a value that is there comes back empty, and its expiry is put off.
enum class Want : uint8_t { Bytes, Presence };

using Values = std::vector<std::optional<std::string>>;
using Uploads = std::vector<std::pair<Digest, std::string>>;

/// How long a remote may yet be waited for, in all. Progress earns more, so a large transfer is
/// not cut short and a trickle is.
class Deadline {
 public:
  Deadline(double seconds, const std::atomic<bool>* stop)
      : limit_(seconds), left_(seconds), stop_(stop) {}

  /// The time since the last call is not the remote's.
  void resume() { last_ = std::chrono::steady_clock::now(); }
  void extend(size_t bytes, size_t answers);
  /// How many seconds slow progress may yet earn in all: what it would take to do without.
  double worth = INFINITY;
  bool allows(std::chrono::duration<double> pause) const { return pause.count() < left_; }
  /// An error once the time is spent, or the process is to stop.
  Error check();

 private:
  double limit_;
  double left_;
  const std::atomic<bool>* stop_;
  std::chrono::steady_clock::time_point last_;
};

class Transport {
 public:
  virtual ~Transport() = default;
  /// Nothing for a value that is not there.
  virtual Expected<Values> get(Space space, const std::vector<Digest>& addresses, Want want) = 0;
  virtual Error put(Space space, const Uploads& values) = 0;
};

// The arguments must outlive the result.
Expected<std::unique_ptr<Transport>> connect_redis(const RemoteSettings& settings,
                                                   Deadline& deadline);
Expected<std::unique_ptr<Transport>> connect_http(const RemoteSettings& settings,
                                                  Deadline& deadline);
Expected<std::unique_ptr<Transport>> connect_directory(const RemoteSettings& settings,
                                                       Deadline& deadline);

}  // namespace kninja

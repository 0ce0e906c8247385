// What went wrong with the remote. No fault fails a build: it costs one warning.
#pragma once

#include "toolchains/support/fields.h"
#include "toolchains/support/text.h"

namespace kninja {

/// In nanoseconds, how long a remote that is down is left alone, since each try may cost the
/// time-out.
inline constexpr int64_t kRemoteRetryAfter = 60'000'000'000;

struct RemoteFault {
  enum class Kind : uint8_t { Down, Damaged, Unsigned };

  Kind kind = Kind::Down;
  std::string url;    ///< Without its credentials.
  std::string cause;  ///< For Down: what the server or the system said.

  bool is_down() const { return kind == Kind::Down; }

  std::string text() const {
    return printable(cat(url, is_down()               ? " cannot be used: " + cause
                              : kind == Kind::Damaged ? " has damaged values, which are ignored"
                                                      : " has values that are not signed with "
                                                        "KNINJA_REMOTE_SECRET, which are ignored"));
  }
  std::string warning() const { return cat("kninja: warning: the remote cache ", text(), "\n"); }

  KNINJA_FIELDS(kind, url, cause)
};

using RemoteFaults = std::vector<RemoteFault>;

}  // namespace kninja

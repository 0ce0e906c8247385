// The KNINJA_REMOTE variables. They hold credentials, so they never leave the process's memory.
#pragma once

#include "toolchains/support/toolchain.h"

namespace kninja {

struct RemoteSettings {
  enum class Kind : uint8_t { Redis, Http, S3, Directory };

  Kind kind = Kind::Directory;
  std::string shown;  ///< For messages: the URL without its credentials.
  std::string place;  ///< A folder, a URL to put "/ac/..." after, or for Redis a host.
  int port = 0;
  bool uses_tls = false;  ///< For Redis.
  std::string database;
  std::string user;
  std::string password;
  std::string token;
  std::string region;
  std::string certificates;
  std::string secret;
  bool writes = false;
  double timeout = 5;   ///< Seconds.
  uint64_t expiry = 0;  ///< Seconds. 0 for none.
};

/// Nothing if no remote is set.
Expected<std::optional<RemoteSettings>> remote_settings(const Environment& environment);

/// Whether a variable is one of those, or holds credentials for S3.
bool is_remote_variable(std::string_view name);

}  // namespace kninja

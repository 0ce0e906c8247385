// A verified TLS connection. libcurl makes it, since it knows where the system's certificates are.
#pragma once

#include <memory>
#include <span>

#include "driver/remote/curl_library.h"
#include "driver/remote/settings.h"

namespace kninja {

class TlsStream {
 public:
  /// To the settings' host and port.
  static Expected<TlsStream> connect(const RemoteSettings& settings);

  /// To wait on. It says nothing of bytes that have been decrypted already.
  int socket() const;
  /// Neither waits. They give the number of bytes, which may be 0.
  Expected<size_t> send(std::string_view bytes) const;
  Expected<size_t> receive(std::span<char> buffer) const;

 private:
  explicit TlsStream(const CurlLibrary& curl)
      : curl_(&curl), easy_(curl.easy_init(), curl.easy_cleanup) {}

  const CurlLibrary* curl_;
  std::unique_ptr<CURL, void (*)(CURL*)> easy_;
};

}  // namespace kninja

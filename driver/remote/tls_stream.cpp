#include "driver/remote/tls_stream.h"

#include <cmath>

namespace kninja {

Expected<TlsStream> TlsStream::connect(const RemoteSettings& settings) {
  const CurlLibrary* curl = load_curl();
  if (curl == nullptr) return failure(kCurlIsMissing);
  TlsStream stream(*curl);
  const auto set = [&](CURLoption option, auto value) {
    curl->easy_setopt(stream.easy_.get(), option, value);
  };
  const std::string host =
      contains(settings.place, ":") ? cat("[", settings.place, "]") : settings.place;
  set(CURLOPT_URL, cat("https://", host, ":", std::to_string(settings.port)).c_str());
  set(CURLOPT_CONNECT_ONLY, 1L);
  set(CURLOPT_NOSIGNAL, 1L);
  // It is no web server.
  set(CURLOPT_PROXY, "");
  set(CURLOPT_SSL_ENABLE_ALPN, 0L);
  set(CURLOPT_CONNECTTIMEOUT_MS, std::lround(settings.timeout * 1000));
  if (!settings.certificates.empty()) set(CURLOPT_CAINFO, settings.certificates.c_str());
  std::array<char, CURL_ERROR_SIZE> error{};
  set(CURLOPT_ERRORBUFFER, error.data());
  const CURLcode code = curl->easy_perform(stream.easy_.get());
  set(CURLOPT_ERRORBUFFER, static_cast<char*>(nullptr));
  if (code != CURLE_OK) return failure(error[0] != 0 ? error.data() : curl->easy_strerror(code));
  return stream;
}

int TlsStream::socket() const {
  curl_socket_t active = -1;
  curl_->easy_getinfo(easy_.get(), CURLINFO_ACTIVESOCKET, &active);
  return active;
}

Expected<size_t> TlsStream::send(std::string_view bytes) const {
  // OpenSSL reports no progress until all that it was given has gone.
  constexpr size_t kOneRecord = 16384;
  bytes = bytes.substr(0, kOneRecord);
  size_t sent = 0;
  const CURLcode code = curl_->easy_send(easy_.get(), bytes.data(), bytes.size(), &sent);
  if (code != CURLE_OK && code != CURLE_AGAIN) return failure(curl_->easy_strerror(code));
  return sent;
}

Expected<size_t> TlsStream::receive(std::span<char> buffer) const {
  size_t got = 0;
  const CURLcode code = curl_->easy_recv(easy_.get(), buffer.data(), buffer.size(), &got);
  if (code == CURLE_AGAIN) return 0;
  if (code != CURLE_OK) return failure(curl_->easy_strerror(code));
  if (got == 0) return failure("it closed the connection");
  return got;
}

}  // namespace kninja

#include "driver/remote/hmac.h"

#include <dlfcn.h>
#include <openssl/evp.h>

namespace kninja {

Expected<Digest> keyed_digest(std::string_view secret, std::string_view bytes) {
  static void* const library = ::dlopen("libcrypto.so.3", RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) return failure("OpenSSL 3 is not installed (on Debian: libssl3)");
  const auto start =
      reinterpret_cast<decltype(&OPENSSL_init_crypto)>(::dlsym(library, "OPENSSL_init_crypto"));
  const auto mac = reinterpret_cast<decltype(&EVP_Q_mac)>(::dlsym(library, "EVP_Q_mac"));
  // A build's thread may still be signing while its host program exits.
  start(OPENSSL_INIT_NO_ATEXIT, nullptr);
  Digest digest;
  if (mac(nullptr, "HMAC", nullptr, "SHA256", nullptr, secret.data(), secret.size(),
          reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size(), digest.bytes.data(),
          digest.bytes.size(), nullptr) == nullptr)
    return failure("OpenSSL cannot make an HMAC-SHA-256");
  return digest;
}

}  // namespace kninja

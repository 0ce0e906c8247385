#include "driver/remote/hmac.h"

#include <dlfcn.h>
#include <openssl/hmac.h>

namespace kninja {

Expected<Digest> keyed_digest(std::string_view secret, std::string_view bytes) {
  // The portable wheel runs on systems with any of these, and the calls below are the same in each.
  static void* const library = []() -> void* {
    for (const char* name : {"libcrypto.so.3", "libcrypto.so.4", "libcrypto.so.1.1"})
      if (void* handle = ::dlopen(name, RTLD_LAZY | RTLD_LOCAL)) return handle;
    return nullptr;
  }();
  if (library == nullptr)
    return failure("OpenSSL 1.1 or later is not installed (on Debian: libssl3)");
  const auto start =
      reinterpret_cast<decltype(&OPENSSL_init_crypto)>(::dlsym(library, "OPENSSL_init_crypto"));
  const auto sha256 = reinterpret_cast<decltype(&EVP_sha256)>(::dlsym(library, "EVP_sha256"));
  const auto mac = reinterpret_cast<decltype(&HMAC)>(::dlsym(library, "HMAC"));
  // A build's thread may still be signing while its host program exits.
  start(OPENSSL_INIT_NO_ATEXIT, nullptr);
  Digest digest;
  if (mac(sha256(), secret.data(), static_cast<int>(secret.size()),
          reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size(), digest.bytes.data(),
          nullptr) == nullptr)
    return failure("OpenSSL cannot make an HMAC-SHA-256");
  return digest;
}

}  // namespace kninja

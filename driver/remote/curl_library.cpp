#include "driver/remote/curl_library.h"

#include <dlfcn.h>

#include <optional>

namespace kninja {

const CurlLibrary* load_curl() {
  static const std::optional<CurlLibrary> library = []() -> std::optional<CurlLibrary> {
    void* handle = ::dlopen("libcurl.so.4", RTLD_LAZY | RTLD_LOCAL);
    if (handle == nullptr) handle = ::dlopen("libcurl-gnutls.so.4", RTLD_LAZY | RTLD_LOCAL);
    if (handle == nullptr) return std::nullopt;
    CurlLibrary curl;
    bool whole = true;
#define KNINJA_CURL_LOAD(name)                                                       \
  curl.name = reinterpret_cast<decltype(curl.name)>(::dlsym(handle, "curl_" #name)); \
  whole &= curl.name != nullptr;
    KNINJA_CURL_FUNCTIONS(KNINJA_CURL_LOAD)
#undef KNINJA_CURL_LOAD
    return whole && curl.global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK ? std::optional(curl)
                                                                      : std::nullopt;
  }();
  return library ? &*library : nullptr;
}

}  // namespace kninja

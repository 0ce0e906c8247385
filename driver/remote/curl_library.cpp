#include "driver/remote/curl_library.h"

#include <dlfcn.h>

#include <optional>
#include <string_view>

namespace kninja {

const CurlLibrary* load_curl() {
  static const std::optional<CurlLibrary> library = []() -> std::optional<CurlLibrary> {
    void* handle = ::dlopen("libcurl.so.4", RTLD_LAZY | RTLD_LOCAL);
    if (handle == nullptr) handle = ::dlopen("libcurl-gnutls.so.4", RTLD_LAZY | RTLD_LOCAL);
    if (handle == nullptr) return std::nullopt;
    CurlLibrary curl;
    bool whole = true;
    const auto find = [&](std::string_view name) {
      void* function = ::dlsym(handle, name.data());
      // It came with 7.66. The older function differs in not waiting while there is no socket.
      if (function == nullptr && name == "curl_multi_poll")
        function = ::dlsym(handle, "curl_multi_wait");
      whole &= function != nullptr;
      return function;
    };
#define KNINJA_CURL_LOAD(name) \
  curl.name = reinterpret_cast<decltype(curl.name)>(find("curl_" #name));
    KNINJA_CURL_FUNCTIONS(KNINJA_CURL_LOAD)
#undef KNINJA_CURL_LOAD
    return whole && curl.global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK ? std::optional(curl)
                                                                      : std::nullopt;
  }();
  return library ? &*library : nullptr;
}

}  // namespace kninja

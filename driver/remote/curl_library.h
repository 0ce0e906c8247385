// libcurl, loaded when it is first needed. Linked, it would add 4 ms to every start.
#pragma once

#include <curl/curl.h>

namespace kninja {

// clang-format off
#define KNINJA_CURL_FUNCTIONS(F) \
  F(easy_cleanup) F(easy_getinfo) F(easy_init) F(easy_setopt) \
  F(easy_perform) F(easy_recv) F(easy_send) \
  F(easy_strerror) F(global_init) F(multi_add_handle) F(multi_cleanup) \
  F(multi_info_read) F(multi_init) F(multi_perform) F(multi_poll) \
  F(multi_remove_handle) F(multi_setopt) F(slist_append) F(slist_free_all)
// clang-format on

struct CurlLibrary {
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a name.
#define KNINJA_CURL_MEMBER(name) decltype(&curl_##name) name = nullptr;
  KNINJA_CURL_FUNCTIONS(KNINJA_CURL_MEMBER)
#undef KNINJA_CURL_MEMBER
};

inline constexpr const char* kCurlIsMissing = "libcurl is not installed (on Debian: libcurl4)";

/// Null if it is not installed.
const CurlLibrary* load_curl();

}  // namespace kninja

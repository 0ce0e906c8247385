// What S3 adds to HTTP: signed requests, and errors of its own.
#pragma once

#include <ctime>

#include "driver/remote/settings.h"

namespace kninja {

/// Percent-encodes the URL's path as a signature needs it. What is encoded already stays so.
std::string s3_url(std::string_view url);

/// The headers that sign a request for such a URL with Signature Version 4. libcurl can sign too,
/// but the one of Ubuntu 22.04 leaves out the x-amz headers, and S3 then refuses the request.
Expected<Strings> s3_headers(const RemoteSettings& settings, std::string_view method,
                             std::string_view url, std::string_view body, std::time_t time);

/// The text of an element of an error's XML, if it is a short name. Else "": the rest of an error
/// may quote the request, with its credentials.
std::string s3_error_field(std::string_view answer, std::string_view element);

/// Whether the body of a 403 may only mean that the key is not there, which S3 hides from one who
/// may not list the bucket.
bool s3_may_hide_miss(std::string_view answer);

}  // namespace kninja

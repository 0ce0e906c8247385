// OpenSSL's HMAC-SHA-256, from the shared libcrypto, which is loaded when it is first needed. It
// brings all of OpenSSL's providers: linked, they would add 4 MB, and 0.5 ms to every start.
#pragma once

#include "driver/base/digest.h"
#include "toolchains/support/error.h"

namespace kninja {

Expected<Digest> keyed_digest(std::string_view secret, std::string_view bytes);

}  // namespace kninja

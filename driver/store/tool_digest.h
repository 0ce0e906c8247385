// A digest for the files of toolchains, which run to hundreds of megabytes.
#pragma once

#include "driver/base/files.h"

namespace kninja {

/// Not the SHA-256 of the file: pieces are hashed on several cores with 128-bit XXH3, and a
/// program's debug information, which cannot change what it does, is left out. SHA-256 would be
/// most of a fresh machine's build, and guard only against a collision crafted by someone whose
/// compiler is being run anyway.
Expected<Digest> digest_tool(const std::string& path, uint64_t size);

}  // namespace kninja

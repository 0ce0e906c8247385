// A digest for the files of toolchains, which run to hundreds of megabytes.
#pragma once

#include "driver/base/files.h"

namespace kninja {

/// Not the SHA-256 of the file: pieces are hashed on several cores, and a program's debug
/// information, which cannot change what it does, is left out.
Expected<Digest> digest_tool(const std::string& path, uint64_t size);

}  // namespace kninja

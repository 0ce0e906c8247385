// Reads constants' files: which tensors they hold, and the digest of each.
#pragma once

#include "driver/store/digest_cache.h"
#include "rules/constants/constants.h"

namespace kninja {

/// Adds each file read to `declared`. A large file is read once for as long as its stamp holds.
Expected<Constants> read_constants(const LibrarySpec& library, const std::string& root,
                                   const Store& store, DeclaredFiles& declared);

/// What the library's bytes depend on, by file. Of the side file's tensors that is only their
/// types.
KeyParts constants_key_parts(const Constants& constants);

}  // namespace kninja

// Compares what a kernel's code refers to in a batch and alone, for KNINJA_VERIFY.
#pragma once

#include "rules/batch/member.h"
#include "rules/elf/object_file.h"

namespace kninja {

/// Both objects are as the compiler wrote them without optimising, so each call is to the function
/// that the source's name was taken for. Returns one difference in words, or "".
std::string differing_reference(const ObjectFile& batch, const Owners& owners, size_t member,
                                const ObjectFile& alone);

}  // namespace kninja

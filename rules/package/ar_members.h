// The members of a static archive.
#pragma once

#include "toolchains/support/text.h"

namespace kninja {

/// Their bytes, in order, without the archive's own tables. Nothing if it is damaged.
std::optional<std::vector<std::string_view>> ar_members(std::string_view bytes);

}  // namespace kninja

// The files of rules/embedded/files/, which are compiled into the program as text.
#pragma once

#include <string_view>

namespace kninja {

/// `name` is one of those files.
std::string_view embedded_text(std::string_view name);

}  // namespace kninja

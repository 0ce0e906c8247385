// Whether preprocessed text holds the time of its making.
#pragma once

#include <cstdint>
#include <string_view>

namespace kninja {

enum class ClockUse : uint8_t {
  None,
  Now,       ///< __DATE__ or __TIME__
  FileTime,  ///< __TIMESTAMP__
};

/// Goes by the shapes that those macros expand to, so a literal of the same shape counts too.
ClockUse clock_use(std::string_view preprocessed);

}  // namespace kninja

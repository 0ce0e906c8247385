#include "rules/embedded/embedded.h"

#include <algorithm>
#include <initializer_list>

namespace kninja {

std::string_view embedded_text(std::string_view name) {
  using File = std::pair<std::string_view, std::string_view>;
  const std::initializer_list<File> files = {
#include "embedded_files.inc"
  };
  return std::ranges::find(files, name, &File::first)->second;
}

}  // namespace kninja

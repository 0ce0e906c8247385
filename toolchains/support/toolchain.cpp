#include "toolchains/support/toolchain.h"

namespace kninja {

std::string variable(const Environment& environment, std::string_view name) {
  const auto found = environment.find(name);
  return found == environment.end() ? "" : found->second;
}

std::string Toolchain::file(std::string_view name) const {
  const auto found = std::ranges::find(files, name, file_name);
  return found == files.end() ? "" : *found;
}

}  // namespace kninja

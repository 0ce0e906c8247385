// The files by which CMake and pkg-config find a packaged library, wherever it is unpacked.
#pragma once

#include <map>

#include "rules/link/link.h"

namespace kninja {

struct Import {
  std::string name;
  LibraryKind kind = LibraryKind::Shared;
  Strings siblings;     ///< Libraries of the package that its users must link too.
  Strings link;         ///< Flags that they need.
  std::string weights;  ///< Its side file's path in the package, or empty.
  std::string file;     ///< Likewise its own.
  std::string soname;
  std::vector<Macro> defines;
  bool has_headers = true;
};

/// Texts by path in the package. `version` counts only if it is numbers with dots between them.
Expected<std::map<std::string, std::string>> import_files(const Import& library,
                                                          std::string_view version);

}  // namespace kninja

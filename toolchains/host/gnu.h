// gcc and clang: as compilers, and as the way to a linker and an archiver.
#pragma once

#include "toolchains/support/toolchain.h"

namespace kninja {

Expected<Toolchain> probe_gnu(const ToolRequest& request, Prober& prober);
Expected<Toolchain> probe_linker(const ToolRequest& request, Prober& prober);
Expected<Toolchain> probe_archiver(const ToolRequest& request, Prober& prober);

/// The value for -x.
std::string gnu_language(Language language);

/// What a preprocessor prints for -v, taken out of the text around it.
struct SearchReport {
  std::vector<Strings> lists;  ///< The include path of each pass, without repeated lists.
  Strings missing;             ///< Folders left out of it because they do not exist.
  std::string rest;

  KNINJA_FIELDS(lists, missing)
};
SearchReport take_search_report(std::string_view output);

}  // namespace kninja

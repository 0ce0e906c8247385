// What a compile depends on beyond the files that the compiler lists.
#pragma once

#include <map>
#include <optional>

#include "rules/source/assembly.h"
#include "rules/source/tokens.h"
#include "toolchains/host/gnu.h"

namespace kninja {

/// What one file's text asks of the file system and the clock, in any branch.
struct IncludeScan {
  Strings quoted;                 ///< Names in #include "...", looked for beside the file first.
  Strings angled;                 ///< Names in #include <...>.
  Strings probed;                 ///< Names given in quotes to __has_include or a macro around it.
  Strings probed_angled;          ///< Those in <...>, which are not looked for beside the file.
  Strings named;                  ///< Macro values that look like header names.
  bool computed_include = false;  ///< Has "#include MACRO".
  bool computed_probe = false;    ///< Has "__has_include(MACRO)", or another name for it.
  bool probe_in_macro = false;    ///< Has "#define A __has_include(<a.h>)".
  bool mentions_clock = false;
  bool mentions_assembler_file = false;
  bool computed_assembly = false;  ///< Has "asm(MACRO)".
  bool mentions_own_path = false;  ///< __FILE__ or its kin.
  bool mentions_system_header = false;
  bool undefines_ndebug = false;
  bool from_vendor = false;  ///< For the caller to set.

  KNINJA_FIELDS(quoted, angled, probed, named, computed_include, computed_probe, mentions_clock,
                mentions_assembler_file, mentions_own_path, mentions_system_header,
                undefines_ndebug, computed_assembly, probe_in_macro, probed_angled)
};
IncludeScan scan_includes(std::string_view text);
/// Changes whenever scan_includes() would say something else of a text.
inline constexpr int kScanVersion = 6;

/// The name inside the "..." or <...> that starts `text`.
std::string_view header_name(std::string_view text);

/// Every file that a compile read, by tidy path.
using Scans = std::map<std::string, IncludeScan>;
/// What stands for the command line among them.
inline constexpr const char* kCommandLine = "<command line>";

/// Paths that were not read, but would have changed the compile if they had been different.
struct SearchedPaths {
  Strings earlier;           ///< Where a header that was found was looked for first.
  Strings computed;          ///< Likewise, if a macro gave its name to a quoted #include.
  Strings probed_by_user;    ///< Where only the existence of a file was asked.
  Strings probed_by_vendor;  ///< Likewise, by the compiler's own headers.
  /// Where the user's #include lines could lead. gcc skips, and does not list, a file with
  /// "#pragma once" that is a copy of one it has read.
  Strings named;
};

/// `search` has tidy paths.
SearchedPaths searched_paths(const Scans& files, const SearchReport& search);

/// The prerequisites in a Makefile rule as gcc and clang write it.
Strings parse_depfile(std::string_view text);

/// The prerequisites in a linker's --dependency-file, as written: lld escapes them as compilers do,
/// GNU ld and mold do not.
Strings parse_linker_depfile(std::string_view text);

}  // namespace kninja

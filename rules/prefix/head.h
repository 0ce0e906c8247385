// The ways in which a source begins: each is a prefix that other sources may share.
#pragma once

#include <functional>
#include <optional>

#include "toolchains/support/text.h"

namespace kninja {

/// How a prefix, which lies elsewhere, names a path from the working directory. A prefix map takes
/// it out again.
inline constexpr std::string_view kHere = "/proc/self/cwd/";

/// Whether a header came with a Python package. Builds name such folders with -I, but they are a
/// library's, as those of -isystem are.
inline bool is_installed_header(std::string_view path) {
  return contains_any(path, {"/site-packages/", "/dist-packages/"});
}

/// A header of the project that has been entered, and not yet left, where a prefix ends. It is no
/// part of the prefix, so sources that reach one heavy header through different ones still share.
struct OpenHeader {
  std::string path;
  std::string guard;  ///< Its include guard, or "".
  uint32_t line = 0;  ///< The line of the prefix at which it is entered.
};

/// Directives that the preprocessor meets, in this order, before any code.
struct Head {
  Strings lines;
  /// Those of `lines` that begin a branch of an #if that is still open at the end.
  std::vector<uint32_t> open_branches;
  uint32_t open_ifs = 0;
  std::vector<OpenHeader> open_headers;
  std::string last_included;  ///< The name in its last #include.

  /// The lines, with every #if closed.
  std::string text() const;
  /// Without the #include lines that repeat an earlier one. It most likely reads the same.
  Head without_repeats() const;
  /// Equal for equal lines, repeats aside.
  uint64_t id() const;
};

struct HeadSearch {
  Strings quote_dirs;  ///< The project's folders for "name" alone, in order.
  Strings user_dirs;   ///< Then those for both "name" and <name>.
  Strings forced;      ///< What -include names.
  bool is_clang = false;
  /// False if the user maps relative paths, since such a map would not apply after kHere.
  bool may_use_here = true;
  /// The start of a file, or null if there is none. It must outlive the search.
  std::function<const std::string*(const std::string& path)> read;
};

/// In the order of reading, so that each holds at least the headers of the one before it. `source`
/// is empty for text that has no folder.
std::vector<Head> heads_of(const std::string& source, std::string_view text,
                           const HeadSearch& search);

}  // namespace kninja

// A preprocessor's output, as tokens that know which file they came from.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

#include "rules/source/tokens.h"
#include "toolchains/support/text.h"

namespace kninja {

struct Pragma {
  size_t before = 0;  ///< The token that follows it.
  std::string text;   ///< Without "#pragma ".
  bool from_vendor = false;
};

/// Points into the text that it was made from.
class Preprocessed {
 public:
  /// Files under `vendor_dirs` are the toolchain's or the system's.
  Preprocessed(std::string_view text, const Strings& vendor_dirs);

  const Tokens& tokens() const { return tokens_; }
  const std::vector<Pragma>& pragmas() const { return pragmas_; }
  bool from_vendor(size_t token) const { return vendor_[token]; }
  /// Those of these tokens that are not a vendor's, with a space after each.
  std::string own_text(size_t begin, size_t end) const;

 private:
  Tokens tokens_;
  std::vector<bool> vendor_;
  std::vector<Pragma> pragmas_;
};

bool is_under_any(std::string_view path, const Strings& dirs);

/// A line such as: # 12 "a.h" 1 3
struct LineMarker {
  std::string_view file;  ///< With its quotes.
  std::string_view flags;
  bool enters = false;
  bool returns = false;
  bool is_system = false;
};
std::optional<LineMarker> read_line_marker(std::string_view line);

using MarkerTest = llvm::function_ref<bool(std::string_view line, const LineMarker&)>;
/// The files of the line markers that count, in their order, each once.
Strings marked_files(std::string_view text, MarkerTest counts);
/// Those that the line markers say were entered.
Strings entered_files(std::string_view text);

}  // namespace kninja

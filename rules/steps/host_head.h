// Cuts the host code that cudafe++ writes into a head, which other sources may share, and the rest.
//
// The text is preprocessed already, so equal bytes mean the same. The head followed by the rest is
// the whole, but for the pragmas that a precompiled header forgets.
#pragma once

#include "toolchains/support/text.h"

namespace kninja {

class HostText {
 public:
  /// Points into `text`.
  explicit HostText(std::string_view text);

  /// Offsets between two declarations, where no pragma is in force but one that hides a warning.
  /// Texts that begin alike have the same ones. All lie before the source's own code.
  const std::vector<size_t>& cuts() const { return cuts_; }
  /// From the second line, since the first names the source.
  std::string_view between(size_t begin, size_t end) const;

  std::string head(size_t cut) const;
  std::string rest(size_t cut) const;
  /// Flags in place of the pragmas with which cudafe++ hides warnings from the whole text.
  const Strings& warning_flags() const { return warning_flags_; }
  /// Whether the diagnostics name a file that the head has code of.
  bool is_named(size_t cut, std::string_view diagnostics) const;

 private:
  std::string_view text_;
  size_t start_ = 0;
  std::vector<size_t> cuts_;
  std::vector<std::string_view> hidings_;  ///< Pragmas that hide a warning to the end.
  std::vector<std::string_view> files_;    ///< Where each is first named.
  Strings warning_flags_;
};

}  // namespace kninja

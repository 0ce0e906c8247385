// What the text of a batch's headers, before preprocessing, does with macros.
#pragma once

#include "rules/batch/outline.h"

namespace kninja {

struct HeaderMacros {
  Reason obstacle;  ///< Why no kernel with these headers can be batched.
  OwnedNames seen;  ///< Those of the `watched` names that it refers to.

  /// A vendor's header is read for directives alone; its code has many short names in branches
  /// that are off, and the survey's poison shows the uses in those that are on.
  void scan(std::string_view text, bool vendor, const OwnedNames& watched);

  /// The macros of the user's headers that lead to __has_include. What they find depends on the
  /// file that uses them, and is an input of that file alone.
  OwnedNames that_ask_for_files() const;

 private:
  std::multimap<std::string, std::string, std::less<>> macros_that_mention_;
};

}  // namespace kninja

// Where each word stands in a batch's headers.
//
// Headers use all of C++, so they are not parsed. This goes by brackets and by the neighbours of a
// word, and in doubt it says that the word could be declared or called.
#pragma once

#include <cstdint>
#include <unordered_map>

#include "rules/source/tokens.h"

namespace kninja {

struct WordUses {
  uint32_t count = 0;
  /// Could be declared in a namespace: it stands outside functions, classes and parameter lists, or
  /// in a declaration that reaches out of them, such as a friend's.
  bool exposed = false;
  /// And there it could meet a name at global scope.
  bool global = false;
  /// Could be called without a qualifier, and so find a function that is declared later.
  bool called = false;
  /// Likewise with template arguments, which only a template can take.
  bool called_as_template = false;
  /// Follows "::", "." or "->".
  bool qualified = false;
};

using HeaderWords = std::unordered_map<std::string_view, WordUses>;

/// Of the identifiers before `end`.
HeaderWords read_header_words(const Tokens& tokens, size_t end, bool is_c);

/// Whether the token could name something in a namespace: it is an identifier, and no field's. In
/// C++ a return type can follow "->".
bool could_be_namespace_member(const Tokens& tokens, size_t at, bool is_c);

/// Whether the token follows "::", "." or "->", perhaps with "template" between.
bool is_qualified(const Tokens& tokens, size_t at);

}  // namespace kninja

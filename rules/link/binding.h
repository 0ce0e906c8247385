// How a shared library's references to its own symbols are bound.
//
// A call of one of its ordinary functions stays within it, so that a new build never runs the code
// of an earlier one that the process still holds. Weak definitions, inline functions, templates and
// variables are left to the loader, which takes the first that it finds.
#pragma once

#include <set>

#include "rules/link/link.h"

namespace kninja {

/// What objects, or a linked library, define for others.
struct DefinedSymbols {
  std::set<std::string, std::less<>> all;
  std::set<std::string> for_loader;  ///< All but the ordinary functions.
  bool has_weak_functions = false;
  bool may_hide = false;  ///< A definition is hidden, or a file could not be read.

  /// `table` is SHT_SYMTAB for an object, and SHT_DYNSYM for a library.
  void add(std::string_view file, uint32_t table);
};

/// The file for the linker's --dynamic-list.
std::string dynamic_list(const DefinedSymbols& symbols);

/// `list` is the path of that file.
Strings binding_flags(const LinkSetup& setup, const DefinedSymbols& symbols,
                      const std::string& list);

/// Nothing if a link with the flags for `expected` gave the right `library`. Otherwise the flags to
/// link it again with, once `list` is that of `found`. The two differ for code from archives.
std::optional<Strings> corrected_binding(const LinkSetup& setup, const DefinedSymbols& expected,
                                         std::string_view library, const DefinedSymbols& found,
                                         const std::string& list);

}  // namespace kninja

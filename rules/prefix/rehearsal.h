// Shows, with the preprocessor alone, whether a head can be precompiled without a change.
//
// A compile with a prefix loads the head and then reads the unchanged source, head and all. So the
// rehearsal is the head twice. See docs/prefixes.md for what must come of it.
#pragma once

#include <map>

#include "rules/prefix/head.h"

namespace kninja {

/// To be preprocessed with -dD.
std::string rehearsal_text(const Head& head);

struct Rehearsal {
  std::string obstacle;  ///< Why the head cannot be a prefix, or "".
  /// The code and the pragmas that the first reading gave, and then the macros as it left them.
  std::string first_reading;
  /// It leaves warnings switched off, which gcc forgets.
  bool uses_counter = false;
  bool hides_warnings = false;
  /// Its code asks for the name of a file later, when it is used.
  bool asks_for_file = false;
  /// It unsets a macro that was set before it, or changes one that the command line set or unset.
  bool unsets_given_macro = false;
  bool changes_given_macro = false;
  /// A header other than the system's may define a class with private members.
  bool has_private_members = false;
  /// For each file, the line of the head that first reached it.
  std::map<std::string, uint32_t> line_of_file;
  /// Each file in the order in which it was left, and the bytes of code up to there.
  Strings left_files;
  std::vector<uint64_t> code_sizes;
};

Rehearsal read_rehearsal(std::string_view output);

/// Why a header with this text cannot be in a prefix, or "".
std::string header_obstacle(std::string_view text);

/// For each of a source's heads, the bytes of code that it holds, as far as a rehearsal reached.
std::vector<uint64_t> weights_of(const std::vector<Head>& heads, const Strings& left_files,
                                 const std::vector<uint64_t>& code_sizes);

}  // namespace kninja

// Runs the preprocessor on heads, to learn whether they can be precompiled. Each result is a record
// of the store like any other, with the headers as its inputs.
#pragma once

#include "driver/base/process.h"
#include "driver/inputs/observer.h"
#include "driver/store/lookup.h"
#include "rules/prefix/demand.h"
#include "rules/prefix/prefix.h"

namespace kninja {

/// How some sources are compiled.
struct PrefixSetting {
  Toolchain toolchain;
  Language language = Language::Cpp;
  /// Its inputs, outputs and depfile options do not count.
  Command command;
  RecipeKey tools;  ///< Of the toolchain, and of the variables that it reads.
  std::string directory;
  Environment environment;
  std::string temp_dir;
  double time_limit = 0;
  bool shares_instances = false;  ///< Where the compiler and the flags allow it.
};

/// What came of a head's rehearsal. See rules/prefix/rehearsal.h.
struct Rehearsed {
  std::string obstacle;
  Digest first_reading;
  bool hides_warnings = false;
  Strings files;                ///< As a plain compile's depfile has them.
  std::vector<uint32_t> lines;  ///< For each, the line of the head that reached it.
  Strings macros;               ///< Those of the command line that its files name.
  Strings left_files;           ///< With `code_sizes`: see Rehearsal.
  std::vector<uint64_t> code_sizes;

  KNINJA_FIELDS(obstacle, first_reading, hides_warnings, files, lines, macros, left_files,
                code_sizes)
};

/// Whether calls must agree on it to share a prefix. Macros and -include are judged apart.
bool shapes_headers(const Argument& argument);

/// The name that a -D or -U is about.
std::string macro_name(const Argument& argument);

/// Records what a run on a head depended on, and returns the headers that it read.
Strings observe_head(Observer& observer, const PrefixSetting& setting, const Head& head,
                     const std::string& depfile, const SearchReport& search);

class Rehearser {
 public:
  Rehearser(const PrefixSetting& setting, const Store& store, DigestCache& digests);

  /// Equal for the settings that may share a prefix: those that differ only in macros.
  const RecipeKey& group() const { return group_; }
  bool shares_instances() const { return shares_instances_; }
  /// It has seen the headers of the rehearsals so far.
  Lookup& lookup() { return lookup_; }

  /// With the setting's own macros. Runs the preprocessor unless the store has the answer.
  /// `known` is what earlier rehearsals of the head have shown.
  Expected<Rehearsed> rehearse(const Head& head, const Demand::Facts& known);
  Expected<Rehearsed> rehearse_with(const Head& head, const Strings& macros);

  /// Whether the head's open headers stay out of the prefix, as they must.
  bool fits(const Head& head, const Rehearsed& rehearsed) const;

  /// The setting's -D and -U options: only those with these names, unless that is null.
  Strings macro_words(const Strings* names) const;
  /// Runs the compiler with the flags that shape headers.
  Expected<ProcessResult> run(const Strings& macros, const Strings& more,
                              const std::string& scratch) const;

 private:
  RecipeKey rehearsal_key(const Head& head, const Strings& macros) const;
  std::optional<Rehearsed> stored_rehearsal(const Head& head, const Strings& macros);

  const PrefixSetting& setting_;
  const Store& store_;
  DigestCache& digests_;
  Lookup lookup_;
  Strings flags_;
  bool shares_instances_;
  RecipeKey group_;
};

}  // namespace kninja

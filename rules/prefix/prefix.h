// A precompiled head: how a compile uses it, and whether that compile can stand for a plain one.
#pragma once

#include "rules/prefix/head.h"
#include "rules/prefix/instances.h"
#include "toolchains/flags/command.h"

namespace kninja {

struct Prefix {
  uint64_t head = 0;
  bool is_clang = false;
  bool hides_warnings = false;
  std::string path;       ///< Of the precompiled file.
  std::string text_path;  ///< Of the text that it was made from.
  /// Its headers and the open ones, in the order and the spelling of a plain compile.
  Strings files;
  Strings open_headers;
  Strings probed;             ///< Its inputs that only have to exist.
  uint64_t microseconds = 0;  ///< That it took to make.
  bool is_new = false;
  /// Set if it holds the template instances that its headers use.
  std::optional<TakenNames> instances;

  /// Where a compile whose scratch folder this is needs a link to `path`.
  std::string link(const std::string& scratch) const;
  /// They go before the compile's own flags, since a precompiled header must be read first.
  Strings flags(const std::string& scratch) const;
};

/// Whether calls with these flags can use prefixes at all.
bool can_use_prefixes(const Command& command, Language language, const Toolchain& toolchain);

/// Of calls that can use prefixes.
bool can_share_instances(const Command& command, Language language, const Toolchain& toolchain);

/// The flag that takes kHere out of what a compiler writes. For clang that is only its debug
/// information, since any map for __FILE__ also makes it tidy every other path.
std::string here_map(bool is_clang);
/// A path in the depfile of a prefix, as a plain compile's depfile has it.
std::string without_here(std::string_view path);

/// What a compile with a prefix gave.
struct PrefixedRun {
  std::string directory;
  std::string source;
  Strings listed;  ///< In its depfile.
  std::string_view diagnostics;
  std::string_view object;
};

/// The files that a plain compile's depfile would list. Nothing if the prefix shows in the run, or
/// the run did not read the source as foreseen: it must then be done again without the prefix.
std::optional<Strings> as_plain_compile(const Prefix& prefix, const PrefixedRun& run);

/// The prefix's files that a compile on it did not read again. `listed` is from its depfile.
Strings only_precompiled(const Prefix& prefix, const Strings& listed);

}  // namespace kninja

// The folders of a call that may lie elsewhere in another build, and paths without them.
#pragma once

#include "toolchains/flags/command.h"

namespace kninja {

/// Where a call is made. All are absolute.
struct Surroundings {
  Strings working;  ///< The working directory, as the shell and as the kernel spell it.
  Strings bases;    ///< KNINJA_BASE_DIR, likewise. May be empty.
  std::string temp;
  Strings environments;  ///< Python environments that the call takes headers from.
};

/// A root is the working directory, the base folder, a Python environment, or a folder that a tool
/// such as pip made in the temporary folder, if the call's paths lead into it. They are numbered in
/// the order in which the call names them, so two calls that differ only in their roots have equal
/// hidden arguments.
class CallRoots {
 public:
  CallRoots(const Command& command, const Surroundings& where);

  const Strings& folders() const { return folders_; }

  /// `path` with its root as a number, which a zero byte marks.
  std::string hide_path(std::string_view path) const;
  /// Likewise wherever a root occurs in a text, even as a part of another path.
  std::string hide_all(std::string_view text) const;
  /// Likewise where one begins a path in a compiler's message.
  std::string hide_in_message(std::string_view text) const;
  /// Likewise in a source's #include lines, which CMake's unity builds fill with absolute paths.
  /// Adds those paths to `hidden`.
  std::string hide_includes(std::string_view source, Strings& hidden) const;
  /// Undoes any of these, for this call's roots.
  std::string show(std::string_view text) const;

  /// What stands for the argument in a key.
  std::string key_text(const Argument& argument) const;

 private:
  Strings folders_;
};

/// Whether `path` is `folder` or lies in it, going by their text.
bool is_within(std::string_view path, std::string_view folder);

/// What the call's prefix maps of this meaning, and its -ffile-prefix-map, make of `path`.
/// Compilers disagree on which of several wins, so this has what each makes of it.
Strings mapped_forms(const Command& command, Meaning kind, const std::string& path);

}  // namespace kninja

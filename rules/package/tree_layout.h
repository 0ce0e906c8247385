// Where a project's files lie in an exported tree.
#pragma once

#include <set>

#include "toolchains/support/text.h"

namespace kninja {

/// Mirrors, under src/, the deepest folder that holds the project's root and every file. So each
/// relative path, in a flag or in an #include, means in the tree what it meant before.
class TreeLayout {
 public:
  /// Paths are absolute or from `root`, here and below.
  TreeLayout(const std::string& root, const Strings& files);

  /// From the top of the tree.
  std::string place(const std::string& path) const;
  /// What a compiler that runs in place(".") calls a file at the top of the tree.
  std::string from_root(const std::string& place) const;
  /// The flag, with an absolute path at its end made relative if the tree has that path.
  std::string relocated(const std::string& flag) const;

  /// Places of the folders that must exist, files or none: the root, and those that ".." leaves.
  Strings folders() const;

 private:
  bool holds(const std::string& path) const;

  std::string root_;
  std::string base_;               ///< Ends with '/'.
  std::set<std::string> paths_;    ///< Absolute, of files and folders, each ending with '/'.
  std::set<std::string> folders_;  ///< Likewise.
};

/// Without "." and "..", and ending with '/'. `path` is absolute.
std::string lexical_path(std::string_view path);

}  // namespace kninja

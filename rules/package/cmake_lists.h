// The CMakeLists.txt of an exported tree.
#pragma once

#include <set>

#include "rules/link/link.h"
#include "rules/package/tree_layout.h"

namespace kninja {

struct ExportedLibrary {
  struct Object {
    std::string stem;  ///< Of its script.
    Strings inputs;    ///< Places, besides the headers.
    bool is_kernel = true;
  };

  std::string name;
  LibraryKind kind = LibraryKind::Shared;
  std::vector<Object> objects;
  std::set<Language> languages;        ///< With those of the static libraries that it links.
  Strings siblings;                    ///< Those that it names itself.
  Strings link;                        ///< Without the GPU runtimes, which are looked for again.
  std::set<std::string> linked_paths;  ///< The files and folders in `link` that the tree holds.
  std::string weights;                 ///< The side file's path from the build directory, or empty.
  Strings properties;                  ///< See version_properties().
  Strings headers;                     ///< Places of those for its users.
  std::vector<Macro> defines;          ///< For its users.
};

/// Each library comes after those that it links. `headers` are places.
Expected<std::string> cmake_lists_text(const std::vector<ExportedLibrary>& libraries,
                                       const Strings& headers, const TreeLayout& layout);

}  // namespace kninja

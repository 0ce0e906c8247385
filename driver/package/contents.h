// The files that a package or an installation has of a finished build.
#pragma once

#include "rules/package/library_info.h"
#include "rules/spec/spec.h"

namespace kninja {

/// Each map's keys are paths from the prefix.
struct Contents {
  struct File {
    std::string path;  ///< Where it is now.
    bool executable = false;
  };

  std::vector<LibraryInfo> libraries;
  std::map<std::string, File> files;
  std::map<std::string, std::string> texts;
  std::map<std::string, std::string> links;
  Strings warnings;
};

/// `version` prevails over the libraries' own, unless it is empty. Without links, a library is
/// there twice if it has a soname of its own.
Expected<Contents> gather_contents(const ProjectSpec& project, const std::string& build_dir,
                                   const std::string& version, bool with_links);

}  // namespace kninja

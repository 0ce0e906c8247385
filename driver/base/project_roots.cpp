#include "driver/base/project_roots.h"

#include <filesystem>

#include "driver/base/files.h"

namespace kninja {

Roots find_roots(const std::string& root, const Environment& environment) {
  const std::string given = variable(environment, "KNINJA_BASE_DIR");
  if (given.empty()) return {root};
  std::error_code error;
  const std::string real = std::filesystem::canonical(given, error);
  if (error || !cat(root, "/").starts_with(real + "/")) return {root};
  std::string spelled = tidy_path(join_path(absolute_path("."), given));
  if (spelled.ends_with('/')) spelled.pop_back();
  return {root, {real, spelled}};
}

Environment with_search_paths_from(const std::string& root, Environment environment) {
  const Roots roots = find_roots(root, environment);
  if (roots.bases.empty()) return environment;
  for (const char* name : {"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH"}) {
    const auto found = environment.find(name);
    if (found == environment.end()) continue;
    // An empty item stays, since it stands for the working directory.
    llvm::SmallVector<llvm::StringRef> given;
    llvm::StringRef(found->second).split(given, ':');
    Strings folders;
    for (const llvm::StringRef folder : given) folders.push_back(roots.relative(folder));
    found->second = join(folders, ":");
  }
  return environment;
}

}  // namespace kninja

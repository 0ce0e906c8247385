#include "driver/inputs/resolved_links.h"

#include <unordered_set>

#include "driver/inputs/header_inputs.h"
#include "rules/source/preprocessed.h"

namespace kninja {
namespace {

/// Tries every name that a file includes, in every place where gcc could have resolved it.
class LinkFinder {
 public:
  LinkFinder(const GccCompile& compile, const Scans& scans) : compile_(compile), scans_(scans) {
    NameSet names = {"stdc-predef.h"};
    NameSet macro_values;
    for (const auto& [path, scan] : scans) {
      for (const Strings* list : {&scan.quoted, &scan.angled, &scan.named})
        names.insert(list->begin(), list->end());
      macro_values.insert(scan.named.begin(), scan.named.end());
      for (const std::string& name : scan.quoted) try_path(join_path(parent_path(path), name));
      if (scan.computed_include) folders_.emplace_back(parent_path(path));
    }
    sort_unique(folders_);
    for (const std::string& folder : folders_) {
      for (const std::string_view name : macro_values) try_path(join_path(folder, name));
    }
    for (const std::string_view name : names) {
      if (name.starts_with('/')) try_path(std::string(name));
    }
    Strings dirs;
    for (const Strings& list : compile.search.lists) append(dirs, list);
    sort_unique(dirs);
    for (const std::string& dir : dirs) {
      folders_.push_back(tidy_path(dir));
      if (is_system_folder(dir)) try_folder(dir, names);
    }
  }

  /// The paths that lead to a listed header, and are not listed themselves.
  const Strings& reached() const { return reached_; }

  /// A listed header to which no known path leads, or "".
  std::string unexplained() const {
    // A wrapper's own options may have named it.
    if (compile_.toolchain.is_wrapped) return "";
    const std::string words = join(compile_.command.words_where([](auto&) { return true; }), " ");
    for (const auto& [path, scan] : scans_) {
      // A real path is absolute, and a source is included by nothing.
      if (path.starts_with('/') && !explained_.contains(path) && !is_under_any(path, folders_) &&
          !language_from_path(path) && !contains(words, path))
        return path;
    }
    return "";
  }

 private:
  bool is_system_folder(const std::string& dir) const {
    return std::ranges::count(compile_.command.values(Meaning::IncludeDir), dir) == 0 ||
           std::ranges::count(compile_.command.values(Meaning::SystemDir), dir) > 0 ||
           std::ranges::count(compile_.toolchain.include_dirs, dir) > 0;
  }

  void try_folder(const std::string& dir, const NameSet& names) {
    for (const std::string_view name : names) try_path(join_path(dir, name));
    // This finds the names that macros put together too.
    const std::string real = real_folder(join_path(compile_.root, dir)) + "/";
    if (real.size() > dir.size()) return;
    for (const auto& [path, scan] : scans_) {
      if (path.starts_with(real)) try_path(join_path(dir, path.substr(real.size())));
    }
  }

  void try_path(const std::string& spelled) {
    const std::string path = tidy_path(spelled);
    if (scans_.contains(path)) {
      explained_.insert(path);
      return;
    }
    const std::string full = join_path(compile_.root, path);
    const auto stamp = seen_.missing_folder(full) == 0 ? stamp_of(full, Links::Keep) : std::nullopt;
    if (!stamp) return;
    std::string real =
        stamp->is_link() ? absolute_path(full)
                         : join_path(real_folder(std::string(parent_path(full))), file_name(full));
    if (real.size() >= spelled.size() || !scans_.contains(real)) return;
    explained_.insert(std::move(real));
    reached_.push_back(path);
  }

  const std::string& real_folder(const std::string& folder) {
    const auto [entry, is_new] = real_folders_.try_emplace(folder);
    if (is_new) entry->second = absolute_path(folder);
    return entry->second;
  }

  const GccCompile& compile_;
  const Scans& scans_;
  Strings folders_;  ///< In which a name that macros put together could be found.
  Strings reached_;
  std::unordered_set<std::string> explained_;
  std::unordered_map<std::string, std::string> real_folders_;
  SeenPaths seen_;
};

void add_links(Observer& observer, const std::string& root, const std::string& path,
               std::unordered_set<std::string>& seen) {
  if (!seen.insert(path).second) return;
  const std::string folder(parent_path(path));
  if (const std::string target = link_target(join_path(root, path)); !target.empty()) {
    observer.add_status(path, true);
    add_links(observer, root, tidy_path(join_path(folder, target)), seen);
  }
  add_links(observer, root, folder, seen);
}

}  // namespace

void observe_resolved_links(Observer& observer, const GccCompile& compile, Scans& scans) {
  if (compile.toolchain.host != Family::Gcc) return;
  const LinkFinder found(compile, scans);
  if (const std::string path = found.unexplained(); !path.empty())
    observer.refuse({Cause::UnknownWay, path});
  std::unordered_set<std::string> seen;
  for (const std::string& path : found.reached()) add_links(observer, compile.root, path, seen);
  scans.merge(observe_headers(observer, found.reached(), compile.toolchain));
}

}  // namespace kninja

#include "rules/package/tree_layout.h"

#include "toolchains/flags/command.h"

namespace kninja {
namespace {

void go_up(std::string& folder) {
  if (folder != "/") folder.resize(folder.rfind('/', folder.size() - 2) + 1);
}

std::string walk(std::string_view path, std::set<std::string>& left) {
  std::string result = "/";
  for (const std::string_view part : split(path, "/")) {
    if (part == "..") {
      left.insert(result);
      go_up(result);
    } else if (part != ".") {
      result += cat(part, "/");
    }
  }
  return result;
}

}  // namespace

std::string lexical_path(std::string_view path) {
  std::set<std::string> left;
  return walk(path, left);
}

TreeLayout::TreeLayout(const std::string& root, const Strings& files)
    : root_(lexical_path(root)), base_(root_) {
  for (const std::string& file : files) paths_.insert(walk(join_path(root, file), folders_));
  // A path may climb higher than where it ends.
  for (std::string folder : folders_) {
    paths_.insert(folder);
    go_up(folder);
    paths_.insert(folder);
  }
  folders_.insert(root_);
  paths_.insert(root_);
  for (const std::string& path : paths_) {
    while (!path.starts_with(base_)) go_up(base_);
  }
}

std::string TreeLayout::place(const std::string& path) const {
  std::string place = "src/" + lexical_path(join_path(root_, path)).substr(base_.size());
  place.pop_back();
  return place;
}

std::string TreeLayout::from_root(const std::string& place) const {
  std::string path;
  for (size_t i = split(this->place("."), "/").size(); i > 0; --i) path += "../";
  return path + place;
}

bool TreeLayout::holds(const std::string& path) const {
  const std::string wanted = lexical_path(path);
  const auto inside = paths_.lower_bound(wanted);
  return wanted.starts_with(root_) ||
         (wanted.starts_with(base_) && inside != paths_.end() && inside->starts_with(wanted));
}

std::string TreeLayout::relocated(const std::string& flag) const {
  const size_t at = flag.find('/');
  if (at == std::string::npos) return flag;
  const Command command(Dialect::Clang, {flag});
  const Argument& argument = command.arguments().back();
  if (argument.meaning == Meaning::Define) return flag;
  const std::string option = flag.substr(0, at);
  const std::string path = flag.substr(at);
  const bool takes_path = option.empty() || option == "-Wl,-T" ||
                          (argument.has(kPathValue) && argument.value == path) ||
                          contains("=,@", option.substr(option.size() - 1));
  if (!takes_path || !holds(path)) return flag;
  const std::string full = lexical_path(path);
  return option + (full.starts_with(root_) ? tidy_path("./" + full.substr(root_.size()))
                                           : from_root(place(path)));
}

Strings TreeLayout::folders() const {
  Strings places;
  for (const std::string& folder : folders_) places.push_back(place(folder));
  return places;
}

}  // namespace kninja

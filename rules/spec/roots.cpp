#include "rules/spec/roots.h"

namespace kninja {
namespace {

/// What follows `folder` in `path`, which is nothing or starts with '/'.
std::optional<std::string_view> after_folder(std::string_view folder, std::string_view path) {
  if (folder.empty() || !path.starts_with(folder)) return std::nullopt;
  path.remove_prefix(folder.size());
  return path.empty() || path.starts_with('/') ? std::optional(path) : std::nullopt;
}

}  // namespace

std::string Roots::relative(std::string_view path) const {
  if (const auto rest = after_folder(root, path)) return cat(".", *rest);
  for (const std::string& base : bases) {
    const auto in_base = after_folder(base, path);
    if (!in_base) continue;
    // The root has no links, so each ".." leads to the folder that its path shows.
    const std::string real = cat(bases[0], *in_base);
    std::string up = ".";
    for (std::string_view folder = root; folder.size() >= bases[0].size();
         folder = folder.substr(0, folder.rfind('/'))) {
      if (const auto rest = after_folder(folder, real)) return cat(up, *rest);
      up = up == "." ? ".." : up + "/..";
    }
  }
  return std::string(path);
}

}  // namespace kninja

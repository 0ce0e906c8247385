#include "rules/steps/line_paths.h"

namespace kninja {
namespace {

/// For the paths that begin just after `before`.
std::string map_paths_after(std::string_view before, std::string text, Strings folders) {
  std::ranges::sort(folders, std::greater());
  for (const std::string& folder : folders)
    text = replace_all(text, cat(before, folder, "/"), cat(before, "./"));
  return text;
}

}  // namespace

bool can_map_line_paths(const std::vector<Step>& steps) {
  return std::ranges::all_of(steps, [](const Step& step) {
    return step.kind != Step::Kind::CompileDevice ||
           (step.writes[0].ends_with(".ptx") &&
            !contains_any(step.command, {" -g ", " -lto", " -olto"}));
  });
}

std::string map_ptx_files(std::string_view ptx, const Strings& folders) {
  std::string mapped;
  size_t done = 0;
  for (size_t at = 0; (at = ptx.find("\n\t.file\t", at)) != std::string_view::npos; at = done) {
    const size_t end = std::min(ptx.find('\n', at + 1), ptx.size());
    mapped += ptx.substr(done, at - done);
    mapped += map_paths_after(" \"", std::string(ptx.substr(at, end - at)), folders);
    done = end;
  }
  return cat(mapped, ptx.substr(done));
}

Step map_bundle_name(Step bundle, const Strings& folders) {
  bundle.command = map_paths_after("--ident=\"", bundle.command, folders);
  return bundle;
}

}  // namespace kninja

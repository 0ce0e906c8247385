#include "driver/manifest/paths.h"

#include <llvm/ADT/SmallString.h>
#include <llvm/Support/FileSystem.h>

#include "driver/base/files.h"
#include "driver/manifest/glob.h"
#include "rules/spec/expression.h"
#include "toolchains/generators/generator.h"

namespace kninja::manifest {
namespace {

namespace fs = llvm::sys::fs;

/// `path` with each component that does not exist replaced by a near one that does.
std::optional<std::string> near_path(const std::string& root, const std::string& path) {
  std::string near = path.starts_with('/') ? "/" : "";
  for (const std::string_view part : split(path, "/\\")) {
    const std::string dir = join_path(root, near);
    std::optional<std::string> name(part);
    if (!fs::exists(join_path(dir, part))) name = closest(part, list_directory(dir));
    if (!name) return std::nullopt;
    near = join_path(near, *name);
  }
  if (!is_file(join_path(root, near))) return std::nullopt;
  return near;
}

}  // namespace

Expected<std::string> real_folder(const std::string& dir) {
  llvm::SmallString<256> real;
  if (const std::error_code code = fs::real_path(dir, real)) {
    return usage_error(cat("cannot find the folder ", in_quotes(dir), ": ", code.message()));
  }
  return real.str().str();
}

std::string relative_to_root(std::string_view root, std::string_view path) {
  std::string tidy = tidy_path(path);
  if (tidy == root) return ".";
  const std::string prefix = join_path(root, "");
  if (tidy.starts_with(prefix)) tidy.erase(0, prefix.size());
  return tidy;
}

std::string project_path(const Roots& roots, std::string_view path) {
  const std::string relative = tidy_path(roots.relative(relative_to_root(roots.root, path)));
  return cat(starts_with_any(relative, {"-", "@"}) ? "./" : "", relative);
}

Error check_file(const std::string& root, const std::string& path, std::string_view what) {
  fs::file_status status;
  const std::error_code code = fs::status(join_path(root, path), status);
  if (fs::is_regular_file(status)) return Error::success();
  const std::string subject = cat(what, " ", in_quotes(path));
  if (fs::is_directory(status)) return usage_error(cat(subject, " is a directory"));
  if (!code) return usage_error(cat(subject, " is not a regular file"));
  if (code != std::errc::no_such_file_or_directory) {
    return usage_error(cat("cannot read ", subject, ": ", code.message()));
  }
  std::string hint;
  if (const std::optional<std::string> near = near_path(root, path)) {
    hint = cat("\ndid you mean ", in_quotes(*near), "?");
  } else if (!path.starts_with('/')) {
    hint = cat("\npaths start from ", in_quotes(root));
  }
  return usage_error(cat(subject, " does not exist", hint));
}

bool is_exclusion(const Reader& reader, const Node& item) {
  // A file or a folder may have such a name.
  return item.text.starts_with('!') &&
         !stamp_of(join_path(reader.root(), item.text.substr(0, item.text.find('/'))));
}

Expected<Strings> excluded_files(const Reader& reader, const std::vector<const Node*>& items,
                                 const std::string& build_dir) {
  Strings files;
  for (const Node* item : items) {
    if (!is_exclusion(reader, *item)) continue;
    if (item->text == "!") return reader.error(*item, "'!' needs a path or a glob after it");
    const std::string pattern = relative_to_root(reader.root(), item->text.substr(1));
    // A folder stands for all that is in it.
    for (const std::string& form : {pattern, pattern + "/**"}) {
      KNINJA_ASSIGN(const Strings matches, expand_glob(reader.root(), form, build_dir));
      for (const std::string& match : matches) files.push_back(project_path(reader.roots(), match));
    }
  }
  sort_unique(files);
  return files;
}

Expected<Language> source_language(const std::string& path) {
  if (const std::optional<Language> language = language_from_path(path)) return *language;
  Strings choices;
  for (const Language language : llvm::reverse(kGenerators)) {
    if (is_python(language))
      choices.push_back(cat("'language: ", generator_package(language).name, "'"));
  }
  return usage_error(
      cat("cannot tell the language of ", in_quotes(path), " from its suffix\n",
          path.ends_with(".py")
              ? "give the kernel " + join(choices, " or ")
              : "use .c, .cc, .cpp, .cxx, .cu, .hip, .S or .s, or give the kernel a 'language'"));
}

}  // namespace kninja::manifest

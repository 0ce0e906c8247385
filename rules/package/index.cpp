#include "rules/package/index.h"

#include "rules/spec/json.h"

namespace kninja {
namespace {

constexpr int64_t kVersion = 1;
constexpr std::string_view kIndexWhat = "its index";

Error damaged(std::string_view why) {
  return failure(cat(kIndexWhat, " is damaged: ", printable(why)));
}

Error add_file(const llvm::json::Value& value, PackageIndex& index) {
  std::string path;
  PackageIndex::File file;
  int64_t size = 0;
  llvm::json::Path::Root root("file");
  llvm::json::ObjectMapper fields(value, root);
  if (!fields || !fields.map("path", path) || !fields.map("sha256", file.sha256) ||
      !fields.map("size", size) || !fields.map("executable", file.executable))
    return damaged(llvm::toString(root.getError()));
  if (!is_package_path(path))
    return damaged(cat("'", path, "' is not a plain path inside the package"));
  if (size < 0 || file.sha256.size() != 64 ||
      file.sha256.find_first_not_of("0123456789abcdef") != std::string::npos)
    return damaged(cat("'", path, "' has no valid size and digest"));
  file.size = size;
  if (!index.files.emplace(path, file).second) return damaged(cat("it lists '", path, "' twice"));
  return Error::success();
}

}  // namespace

bool is_package_path(const std::string& path) {
  constexpr size_t kLongest = 1024;
  return path.size() <= kLongest && is_plain_path(path) &&
         !is_one_of(path.substr(0, path.find('/')), {kIndexName, kSumsName});
}

Expected<Metadata> parse_metadata(const Strings& arguments) {
  Metadata metadata;
  for (const std::string& argument : arguments) {
    const size_t equals = argument.find('=');
    if (equals == 0 || equals == std::string::npos || !llvm::json::isUTF8(argument))
      return usage_error(cat("--metadata needs KEY=VALUE in UTF-8, not '", argument, "'"));
    const std::string key = argument.substr(0, equals);
    if (!metadata.emplace(key, argument.substr(equals + 1)).second)
      return usage_error(cat("--metadata gives '", key, "' twice"));
  }
  return metadata;
}

llvm::json::Object index_json(const PackageIndex& index) {
  llvm::json::Object metadata;
  for (const auto& [key, value] : index.metadata) metadata[key] = value;
  llvm::json::Array libraries;
  for (const LibraryInfo& library : index.libraries)
    libraries.push_back(llvm::json::Object(library.json));
  llvm::json::Array files;
  for (const auto& [path, file] : index.files) {
    files.push_back(llvm::json::Object{{"path", path},
                                       {"sha256", file.sha256},
                                       {"size", static_cast<int64_t>(file.size)},
                                       {"executable", file.executable}});
  }
  return llvm::json::Object{{"version", kVersion},
                            {"metadata", std::move(metadata)},
                            {"libraries", std::move(libraries)},
                            {"files", std::move(files)}};
}

std::string index_text(const PackageIndex& index) {
  return json_line(index_json(index));  // LLVM writes keys in order.
}

Expected<PackageIndex> parse_index(std::string_view text) {
  KNINJA_ASSIGN(const llvm::json::Value value, parse_json(kIndexWhat, text));
  KNINJA_TRY(check_format_version(kIndexWhat, value, kVersion));
  PackageIndex index;
  llvm::json::Path::Root root("index");
  if (!llvm::json::ObjectMapper(value, root).map("metadata", index.metadata))
    return damaged(llvm::toString(root.getError()));
  const llvm::json::Array* libraries = value.getAsObject()->getArray("libraries");
  const llvm::json::Array* files = value.getAsObject()->getArray("files");
  if (libraries == nullptr || files == nullptr) return damaged("it lacks libraries or files");
  for (const llvm::json::Value& library : *libraries) {
    KNINJA_ASSIGN(index.libraries.emplace_back(), library_info_from_json(library));
  }
  for (const llvm::json::Value& file : *files) KNINJA_TRY(add_file(file, index));
  for (const auto& [path, file] : index.files) {
    const auto inside = index.files.lower_bound(path + "/");
    if (inside != index.files.end() && inside->first.starts_with(path + "/"))
      return damaged(cat("'", path, "' is both a file and a folder"));
  }
  return index;
}

std::string sums_text(const PackageIndex& index, std::string_view index_sha256) {
  std::string text = cat(index_sha256, "  ", kIndexName, "\n");
  for (const auto& [path, file] : index.files) text += cat(file.sha256, "  ", path, "\n");
  return text;
}

}  // namespace kninja

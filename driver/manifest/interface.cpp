#include "driver/manifest/interface.h"

#include <set>

#include "driver/manifest/glob.h"
#include "driver/manifest/paths.h"

namespace kninja::manifest {
namespace {

Error read_version(const Reader& reader, const Node& body, const char* key, std::string& version) {
  KNINJA_ASSIGN(version, reader.text_or_empty(body, key));
  constexpr size_t kLongest = 32;
  if (version.empty() ||
      (version.size() <= kLongest && is_plain_path(version) && !contains(version, "/")))
    return Error::success();
  return reader.error(*body.find(key), cat(in_quotes(version), " cannot be a version"),
                      "write one such as 1 or 1.2.3, of at most 32 letters, digits and \"_-.+\"");
}

Error read_header_name(const Reader& reader, const Node& node, LibrarySpec& spec) {
  KNINJA_ASSIGN(const std::string name, reader.text(node, "'header'"));
  if (const std::optional<bool> is_on = parse_switch(name)) {
    if (!*is_on) spec.header = "";
    return Error::success();
  }
  if (name.size() > kMaxNameSize || !is_plain_path(name))
    return reader.error(node, cat(in_quotes(name), " cannot be the generated header's name"),
                        "write a path such as ops_kernels.h or mylib/ops.h, or false for none");
  spec.header = name;
  return Error::success();
}

/// How a user includes it: from the first public folder that holds it, or else by its file's name.
std::string included_as(const Reader& reader, const std::string& file, const Strings& dirs) {
  const std::string path = tidy_path(join_path(reader.root(), file));
  for (const std::string& dir : dirs) {
    const std::string folder = join_path(tidy_path(join_path(reader.root(), dir)), "");
    if (path.starts_with(folder) && !contains("/" + path.substr(folder.size()), "/../"))
      return path.substr(folder.size());
  }
  return std::string(file_name(file));
}

Error read_headers(const Reader& reader, const Node* list, const std::string& build_dir,
                   PublicSpec& made) {
  KNINJA_ASSIGN(const std::vector<const Node*> items, reader.scalars(list, "'headers'"));
  KNINJA_ASSIGN(const Strings excluded, excluded_files(reader, items, build_dir));
  std::map<std::string, std::string> files;  // By name.
  for (const Node* item : items) {
    if (is_exclusion(reader, *item)) continue;
    Strings paths = {project_path(reader.roots(), item->text)};
    if (is_glob(item->text) && !is_file(join_path(reader.root(), paths[0]))) {
      KNINJA_ASSIGN(paths, expand_glob(reader.root(), relative_to_root(reader.root(), item->text),
                                       build_dir));
      if (paths.empty() && reader.needs_files())
        return reader.error(*item, cat(in_quotes(item->text), " matches no file"));
      for (std::string& path : paths) path = project_path(reader.roots(), path);
      std::erase_if(paths,
                    [&](const auto& path) { return std::ranges::binary_search(excluded, path); });
    } else if (reader.needs_files()) {
      KNINJA_TRY(reader.locate(*item, check_file(reader.root(), paths[0], "header")));
    }
    for (const std::string& path : paths) {
      const auto [first, is_new] =
          files.emplace(included_as(reader, path, made.include_dirs), path);
      if (is_new) made.headers.push_back({path, first->first});
      if (first->second == path) continue;
      return reader.error(*item,
                          cat(in_quotes(first->second), " and ", in_quotes(path),
                              " would both be installed as ", in_quotes(first->first)),
                          "name a folder that holds both under the public 'include_dirs'");
    }
  }
  return Error::success();
}

std::string_view bare(const Macro& macro) {
  return std::string_view(macro.name).substr(0, macro.name.find('('));
}

/// What is there already prevails.
void add_missing(const PublicSpec& more, Strings& dirs, std::vector<Macro>& defines) {
  const std::set<std::string> known(dirs.begin(), dirs.end());
  std::ranges::copy_if(more.include_dirs, std::back_inserter(dirs),
                       [&](const std::string& dir) { return !known.contains(dir); });
  append(defines, more.defines);
  std::ranges::stable_sort(defines, {}, bare);
  const auto is_same = [](const Macro& a, const Macro& b) { return bare(a) == bare(b); };
  defines.erase(std::unique(defines.begin(), defines.end(), is_same), defines.end());
}

size_t size_of(const PublicSpec& spec) {
  size_t bytes = 0;
  for (const std::string& dir : spec.include_dirs) bytes += sizeof(std::string) + dir.size();
  for (const Macro& macro : spec.defines)
    bytes += sizeof(Macro) + macro.name.size() + macro.value.size();
  return bytes;
}

}  // namespace

Error read_interface(const Reader& reader, const Node& body, const std::string& build_dir,
                     LibrarySpec& spec) {
  KNINJA_TRY(read_version(reader, body, "version", spec.version));
  KNINJA_TRY(read_version(reader, body, "soversion", spec.soversion));
  if (const Node* name = body.find("header")) KNINJA_TRY(read_header_name(reader, *name, spec));
  const Node* map = body.find("public");
  if (map == nullptr) return Error::success();
  KNINJA_TRY(reader.expect_keys(*map, {"headers", "include_dirs", "defines"}, "'public'"));
  KNINJA_ASSIGN(OptionLayer options, read_options(reader, *map));
  PublicSpec& made = spec.for_users;
  made.include_dirs = std::move(options.include_dirs);
  for (auto& [name, macro] : options.defines) made.defines.push_back(std::move(macro));
  KNINJA_TRY(read_headers(reader, map->find("headers"), build_dir, made));
  if (std::ranges::count(made.headers, spec.header_name(), &PublicHeader::name) == 0)
    return Error::success();
  if (spec.header)
    return reader.error(*body.find("header"),
                        cat(in_quotes(*spec.header), " is also the name of a public header"));
  spec.header = "";
  return Error::success();
}

size_t inherit_interfaces(LibrarySpec& library, const std::vector<const LibrarySpec*>& linked) {
  PublicSpec& all = library.for_users;
  for (const LibrarySpec* other : linked)
    add_missing(other->for_users, all.include_dirs, all.defines);
  const size_t bytes = size_of(all) * (1 + linked.size() + library.kernels.size());
  // The caller refuses a library that is past the limit, so its memory need not be taken.
  if (bytes == 0 || bytes > kMaxSpecBytes) return bytes;

  using Key = std::pair<std::shared_ptr<const CompileOptions>, Strings>;
  std::map<Key, std::shared_ptr<CompileOptions>> changed;
  const auto give = [&](KernelSpec& kernel) {
    Strings variant;
    for (const Macro& macro : kernel.variant) variant.push_back(macro.name);
    std::shared_ptr<CompileOptions>& options = changed[{kernel.options, variant}];
    if (!options) {
      options = std::make_shared<CompileOptions>(*kernel.options);
      add_missing(all, options->include_dirs, options->defines);
      std::erase_if(options->defines, [&](const Macro& macro) {
        return is_python(kernel.language) || std::ranges::count(variant, bare(macro)) > 0;
      });
    }
    kernel.options = options;
  };
  std::ranges::for_each(library.kernels, give);
  for (VariantSet& set : library.variant_sets) {
    if (set.tune) give(set.tune->harness);
  }
  return bytes;
}

}  // namespace kninja::manifest

#include "driver/manifest/manifest.h"

#include <unordered_map>
#include <unordered_set>

#include "driver/base/project_roots.h"
#include "driver/manifest/interface.h"
#include "driver/manifest/library.h"
#include "driver/manifest/paths.h"
#include "driver/manifest/variables.h"

namespace kninja {
namespace manifest {
namespace {

/// A library on the path of the walk, and the next of its links to follow.
struct Visit {
  size_t library;
  size_t link = 0;
};

Error cycle_error(const Reader& reader, const Node& node, const std::vector<Library>& libraries,
                  const std::vector<Visit>& path, size_t target) {
  std::string cycle;
  for (auto it = std::ranges::find(path, target, &Visit::library); it != path.end(); ++it) {
    cycle += cat(libraries[it->library].spec.name, " -> ");
  }
  const std::string& name = libraries[target].spec.name;
  return reader.error(node, cat("libraries link each other in a cycle: ", cycle, name),
                      cat("remove one link, or write -l", name, " to mean a system library"));
}

/// The manifest's order, except that a library comes after those that it links. The walk keeps its
/// own stack, since a chain of libraries may be of any length.
Expected<std::vector<Library>> in_link_order(const Reader& reader, std::vector<Library> libraries) {
  std::unordered_map<std::string, size_t> by_name;
  for (size_t i = 0; i < libraries.size(); ++i) by_name[libraries[i].spec.name] = i;
  enum class State : uint8_t { New, OnPath, Done };
  std::vector<State> states(libraries.size(), State::New);
  std::vector<Library> ordered;
  for (size_t start = 0; start < libraries.size(); ++start) {
    if (states[start] == State::Done) continue;
    for (std::vector<Visit> path = {{start}}; !path.empty();) {
      const size_t current = path.back().library;
      const size_t link = path.back().link++;
      Library& library = libraries[current];
      states[current] = State::OnPath;
      if (link == library.spec.link.size()) {
        states[current] = State::Done;
        ordered.push_back({std::move(library.spec), {}, library.name});
        path.pop_back();
        continue;
      }
      const auto found = by_name.find(library.spec.link[link]);
      if (found == by_name.end()) continue;
      const auto& [name, target] = *found;
      const Node& node = *library.link_nodes[link];
      if (libraries[target].spec.kind == LibraryKind::Executable) {
        return reader.error(node, cat("cannot link ", in_quotes(name), ", which is an executable"),
                            "move the kernels that both need into a static or shared library");
      }
      if (is_device_only(libraries[target].spec.kind))
        return reader.error(node, cat("cannot link ", in_quotes(name), ", which has no host code"));
      if (states[target] == State::OnPath)
        return cycle_error(reader, node, libraries, path, target);
      if (states[target] == State::New) path.push_back({target});
    }
  }
  return ordered;
}

Error check_headers_differ(const Reader& reader, const std::vector<Library>& libraries) {
  std::unordered_map<std::string, const Node*> owners;
  for (const Library& library : libraries) {
    const std::string header = library.spec.header_name();
    const auto [first, is_new] = owners.emplace(header, library.name);
    if (!is_new && !header.empty())
      return reader.error(*library.name, cat("two libraries generate ", in_quotes(header)),
                          reader.first_at(*first->second));
  }
  return Error::success();
}

Expected<std::vector<LibrarySpec>> read_libraries(const Reader& reader,
                                                  const std::vector<Pair>& pairs,
                                                  const std::string& build_dir,
                                                  const OptionLayer& config = {}) {
  OptionPool pool;
  Budget budget;
  std::vector<Library> libraries;
  for (const Pair& pair : pairs) {
    KNINJA_ASSIGN(libraries.emplace_back(),
                  read_library(reader, pair, build_dir, config, pool, budget));
  }
  KNINJA_TRY(check_headers_differ(reader, libraries));
  KNINJA_ASSIGN(libraries, in_link_order(reader, std::move(libraries)));
  std::vector<LibrarySpec> specs;
  std::unordered_map<std::string, size_t> by_name;
  for (Library& library : libraries) {
    std::vector<const LibrarySpec*> linked;
    for (const std::string& item : library.spec.link) {
      if (by_name.contains(item)) linked.push_back(&specs[by_name[item]]);
    }
    KNINJA_TRY(reader.charge(*library.name, inherit_interfaces(library.spec, linked), budget));
    by_name[library.spec.name] = specs.size();
    specs.push_back(std::move(library.spec));
  }
  return specs;
}

/// The pairs of the `wanted` libraries and of all that they link. Other libraries' files need not
/// exist.
Expected<std::vector<Pair>> needed_for(const Strings& wanted, const Reader& reader,
                                       const Configured& configured, const std::string& build_dir) {
  std::vector<Pair> pairs = configured.libraries->pairs;
  if (wanted.empty()) return pairs;
  KNINJA_ASSIGN(const std::vector<LibrarySpec> all,
                read_libraries({reader.roots(), /*needs_files=*/false}, pairs, build_dir,
                               configured.options));
  Strings names;
  std::unordered_set<std::string> needed(wanted.begin(), wanted.end());
  for (const LibrarySpec& library : llvm::reverse(all)) {
    names.push_back(library.name);
    if (needed.contains(library.name)) needed.insert(library.link.begin(), library.link.end());
  }
  sort_unique(names);
  for (const std::string& name : wanted) {
    if (!std::ranges::binary_search(names, name))
      return usage_error(
          cat("the manifest has no library ", in_quotes(name), "\n", suggestion(name, names)));
  }
  std::erase_if(pairs, [&](const Pair& pair) { return !needed.contains(pair.key->text); });
  return pairs;
}

Expected<ProjectSpec> read_project(const Reader& reader, const Node& top,
                                   const std::string& build_dir, const ManifestChoices& choices,
                                   std::deque<Node>& nodes) {
  static const Strings kKeys = {"libraries", "variables", "configurations"};
  KNINJA_TRY(reader.expect(top, Node::Kind::Map, "the manifest"));
  const Node* place = &top;
  for (const Pair& pair : top.pairs) {
    if (pair.key->text.starts_with("x-")) continue;
    if (std::ranges::count(kKeys, pair.key->text) == 0) return reader.unknown_key(*pair.key, kKeys);
    if (pair.key->text == "libraries") place = pair.key;
  }
  KNINJA_ASSIGN(const Configured configured, configure(reader, top, choices, nodes));
  const Node* map = configured.libraries;
  if (map != nullptr) KNINJA_TRY(reader.expect(*map, Node::Kind::Map, "'libraries'"));
  if (map == nullptr || map->pairs.empty()) {
    return reader.error(*place, "the manifest has no libraries",
                        "the least it needs is 'libraries: {ops: {kernels: [ops.cpp]}}'");
  }
  KNINJA_ASSIGN(const std::vector<Pair> pairs,
                needed_for(choices.libraries, reader, configured, build_dir));
  ProjectSpec project{reader.root()};
  project.is_part = pairs.size() < map->pairs.size();
  KNINJA_ASSIGN(project.libraries, read_libraries(reader, pairs, build_dir, configured.options));
  return project;
}

}  // namespace
}  // namespace manifest

Expected<ProjectSpec> load_manifest(const std::string& path, const std::string& build_dir,
                                    InputFiles inputs, const Environment& environment,
                                    const ManifestChoices& choices) {
  KNINJA_ASSIGN(const manifest::SourceText source, manifest::SourceText::read(path));
  KNINJA_ASSIGN(const std::string root, manifest::real_folder(std::string(parent_path(path))));
  std::deque<manifest::Node> nodes;
  KNINJA_ASSIGN(const manifest::Node* top, parse_yaml(source, nodes));
  return manifest::read_project({find_roots(root, environment), inputs == InputFiles::MustExist},
                                *top, build_dir, choices, nodes);
}

Expected<LibrarySpec> library_from_nodes(const manifest::Pair& library, const std::string& root) {
  const manifest::Reader reader({root}, /*needs_files=*/true);
  KNINJA_ASSIGN(auto libraries, manifest::read_libraries(reader, {library}, root + "/kninja-out"));
  return std::move(libraries[0]);
}

Expected<ProjectSpec> project_from_sources(const std::string& root, const Strings& sources,
                                           const Environment& environment) {
  if (sources.empty()) return usage_error("there are no source files to build");
  ProjectSpec project;
  KNINJA_ASSIGN(project.root, manifest::real_folder(root));
  LibrarySpec& library = project.libraries.emplace_back();
  const std::string_view first = file_name(sources[0]);
  library.name = manifest::as_library_name(first.substr(0, first.rfind('.')));

  const Roots roots = find_roots(project.root, environment);
  manifest::OptionPool pool;
  size_t bytes = 0;
  std::unordered_set<std::string> seen;
  for (const std::string& source : sources) {
    const std::string path = manifest::project_path(roots, source);
    if (!seen.insert(path).second) continue;
    KNINJA_TRY(manifest::check_file(project.root, path, "source file"));
    KNINJA_ASSIGN(const Language language, manifest::source_language(path));
    library.kernels.push_back({.name = path,
                               .language = language,
                               .source = path,
                               .options = pool.get({}, {}, language, bytes).options});
  }
  return project;
}

}  // namespace kninja

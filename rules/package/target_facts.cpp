#include "rules/package/target_facts.h"

#include <set>

#include "rules/link/link.h"
#include "rules/link/link_flags.h"
#include "rules/package/cmake_text.h"
#include "toolchains/flags/choices.h"

namespace kninja {
namespace {

std::string cmake_language(Language language) {
  return language == Language::Cpp    ? "CXX"
         : language == Language::Cuda ? "CUDA"
         : language == Language::Hip  ? "HIP"
                                      : "C";
}

Dialect dialect_for(const KernelSpec& kernel) {
  return kernel.language == Language::Cuda ? Dialect::Nvcc : likely_dialect(kernel.options->flags);
}

Strings languages_of(const LibrarySpec& library) {
  Strings names;
  for (const KernelSpec& kernel : library.kernels) names.push_back(cmake_language(kernel.language));
  // The files of a glob may be yet to be generated.
  for (const std::string& glob : library.globs)
    names.push_back(cmake_language(language_from_path(glob).value_or(Language::Cpp)));
  sort_unique(names);
  return names;
}

/// Without those of its siblings, and without its languages' runtimes.
Strings own_link_flags(const ProjectSpec& project, const LibrarySpec& library) {
  Strings flags;
  bool is_value = false;
  for (const std::string& item : library.link) {
    if (std::exchange(is_value, !is_value && takes_value(kLinkDialect, item))) {
      flags.push_back(item);
    } else if (std::ranges::count(project.libraries, item, &LibrarySpec::name) == 0) {
      append(flags, link_arguments(item, project.root));
    }
  }
  std::set<const CompileOptions*> seen;
  std::set<Strings> added;
  for (const KernelSpec& kernel : library.kernels) {
    if (!seen.insert(kernel.options.get()).second) continue;
    const Strings more = link_flags_among({dialect_for(kernel), kernel.options->flags});
    if (added.insert(more).second) append(flags, more);
  }
  return without_repeated_inputs(flags);
}

/// CMake quotes a path for the shell, and takes anything that starts with '-' as it is.
Strings link_items(const Strings& flags) {
  Strings items;
  std::string words;
  const auto end_words = [&] {
    if (!words.empty()) items.push_back(cmake_item(trim(std::exchange(words, ""))));
  };
  const Command link(kLinkDialect, flags);
  for (const Argument& argument : link.arguments()) {
    if (argument.meaning == Meaning::Input) {
      end_words();
      items.push_back(cmake_item(argument.value));
    } else {
      Strings own = argument.words;
      own[0] = argument.meaning == Meaning::ResponseFile ? "Wl," + own[0] : own[0].substr(1);
      words += " -" + shell_join(own);
    }
  }
  end_words();
  return items;
}

}  // namespace

std::vector<const LibrarySpec*> named_siblings(const ProjectSpec& project,
                                               const LibrarySpec& library) {
  std::vector<const LibrarySpec*> siblings;
  for (const std::string& name : library.link) {
    const auto found = std::ranges::find(project.libraries, name, &LibrarySpec::name);
    if (found != project.libraries.end()) siblings.push_back(&*found);
  }
  return siblings;
}

Strings version_properties(const std::string& library, const std::string& version,
                           const std::string& soname) {
  const size_t suffix = soname.rfind(".so");
  if (suffix == std::string::npos) return {};
  Strings properties;
  if (const std::string stem = soname.substr(0, suffix); stem != "lib" + library)
    append(properties, {"PREFIX", "\"\"", "OUTPUT_NAME", cmake_quote(stem)});
  if (soname.ends_with(".so")) return properties;
  append(properties, {"SOVERSION", cmake_quote(soname.substr(suffix + 4))});
  if (!version.empty()) append(properties, {"VERSION", cmake_quote(version)});
  return properties;
}

std::string target_facts(const ProjectSpec& project, const LibrarySpec& library,
                         const PathTest& exists) {
  std::string text;
  const auto set = [&](std::string_view name, const Strings& values) {
    text += cat("set(lib_", name, " ", values.empty() ? "\"\"" : join(values, " "), ")\n");
  };
  const auto absolute = [&](const std::string& path) {
    return tidy_path(join_path(project.root, path));
  };
  const Strings flags = own_link_flags(project, library);
  const std::string soname = soname_of(library, flags);
  set("kind", {std::string(is_device_only(library.kind) ? "device" : kind_name(library.kind))});
  set("file", {output_names(library.name, library.kind).stable()});
  set("soname", {cmake_quote(soname)});
  set("properties",
      {cmake_quote(join(version_properties(library.name, library.version, soname), " "))});
  set("header", {cmake_quote(library.header_name())});
  const bool has_side = std::ranges::any_of(library.constants, &ConstantSpec::side);
  set("side_file",
      {cmake_quote(has_side ? side_file_names(library.name, library.kind).stable() : "")});
  set("languages", languages_of(library));
  set("has_globs", {library.globs.empty() ? "FALSE" : "TRUE"});
  std::map<std::string, Strings> lists = {{"public_links", {}},
                                          {"private_links", {}},
                                          {"headers", {}},
                                          {"header_names", {}},
                                          {"include_dirs", {}}};
  for (const LibrarySpec* sibling : named_siblings(project, library)) {
    const bool is_taken_in = is_linked(library.kind) && sibling->kind != LibraryKind::Shared;
    lists[is_taken_in ? "private_links" : "public_links"].push_back(cmake_quote(sibling->name));
  }
  for (const PublicHeader& header : library.for_users.headers) {
    lists["headers"].push_back(cmake_quote(absolute(header.file)));
    lists["header_names"].push_back(cmake_quote(header.name));
  }
  for (const std::string& dir : library.for_users.include_dirs)
    lists["include_dirs"].push_back(cmake_item(absolute(dir)));
  for (const auto& [name, values] : lists) set(name, values);
  const CmakeMacros macros = cmake_macros(library.for_users.defines);
  set("definitions", macros.definitions);
  set("options", macros.options);
  set("link", is_linked(library.kind)
                  ? Strings()
                  : link_items(with_absolute_inputs(flags, project.root, exists)));
  return text;
}

std::string target_sources(const ProjectSpec& project, const LibrarySpec& library,
                           const PathTest& exists) {
  std::string text;
  std::set<std::string> seen;
  for (const KernelSpec& kernel : library.kernels) {
    const std::string path = tidy_path(join_path(project.root, kernel.source));
    // CMake cannot list the last kind.
    if (kernel.code || language_from_path(path) != kernel.language ||
        !assembly_language(path).empty() || !seen.insert(path).second || !exists(path) ||
        path.find_first_of(";[]$|\n\\\"") != std::string::npos)
      continue;
    const Dialect dialect = dialect_for(kernel);
    const Strings& isas = kernel.options->isas;
    const Command command(dialect, compile_flags(*kernel.options, isas.size() == 1 ? isas[0] : "",
                                                 kernel.language, dialect, {}, {"-O0"}));
    Strings words;
    for (const Argument& argument : command.arguments())
      append(words, with_absolute_path(argument, project.root));
    for (const Macro& macro : kernel_of(kernel).macros())
      words.push_back(cat("-D", macro.name, "=", macro.value));
    text += cat("_kninja_show_source(", cmake_language(kernel.language), " ", cmake_quote(path));
    for (const std::string& word : words) {
      if (!contains_any(word, {";", "[", "]"})) text += " " + cmake_item(word);
    }
    text += ")\n";
  }
  return text;
}

}  // namespace kninja

#include "driver/inputs/header_inputs.h"

#include <climits>
#include <set>

#include "driver/base/watch.h"
#include "rules/source/preprocessed.h"
#include "rules/source/probes.h"

namespace kninja {
namespace {

/// Adds each file of that name that the assembler could take, and returns their paths.
Strings observe_pulled_in(Observer& observer, const std::string& root, const Strings& dirs,
                          const std::string& name) {
  Strings found;
  for (const std::string& dir : dirs) {
    const std::string path = tidy_path(join_path(dir, name));
    // The working directory comes first. The order of the others depends on the assembler.
    if (!found.empty() && found[0] == tidy_path(name)) {
      observer.add(path, Input::Kind::Content);
    } else {
      observer.add_sought(path, Input::Kind::Content);
    }
    if (is_file(join_path(root, path))) found.push_back(path);
  }
  if (found.empty()) observer.refuse({Cause::AssemblyFileMissing, name});
  return found;
}

/// `search` has tidy lists.
void observe_probed(Observer& observer, const SearchedPaths& searched, const SearchReport& search) {
  // A compiler never looks into a folder that was missing when it started.
  Strings skipped;
  std::ranges::transform(search.missing, std::back_inserter(skipped), tidy_path);
  for (const Strings& list : search.lists)
    std::erase_if(skipped, [&](const auto& dir) { return std::ranges::count(list, dir) > 0; });
  for (const Strings* paths : {&searched.probed_by_user, &searched.probed_by_vendor}) {
    for (const std::string& path : *paths) {
      if (is_under_any(path, skipped)) {
        observer.add(path, Input::Kind::Present);
      } else if (paths == &searched.probed_by_user) {
        observer.add_probe(path);
      } else {
        observer.add_sought(path, Input::Kind::Present);
      }
    }
  }
}

}  // namespace

std::string as_directives(const Command& command) {
  std::string text;
  for (const Argument& argument : command.arguments()) {
    if (argument.meaning == Meaning::Define)
      text += cat("#define ", replace_all(argument.value, "=", " "), "\n");
    if (argument.meaning == Meaning::Undefine) text += cat("#undef ", argument.value, "\n");
    if (argument.meaning == Meaning::ForcedInclude || argument.meaning == Meaning::ForcedMacros)
      text += cat("#include \"", argument.value, "\"\n");
  }
  return text;
}

Strings named_search_folders(const Command& command, const Environment& environment) {
  Strings folders = {"."};
  append(folders, command.values(Meaning::IncludeDir));
  append(folders, command.values(Meaning::SystemDir));
  for (const char* name : {"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"}) {
    const std::string list = variable(environment, name);
    for (const std::string_view folder : split(list, ":")) folders.emplace_back(folder);
  }
  return folders;
}

Scans observe_headers(Observer& observer, const Strings& files, const Toolchain& toolchain) {
  Scans scans;
  for (const std::string& file : files) {
    const auto [entry, is_new] = scans.try_emplace(tidy_path(file));
    if (!is_new) continue;
    entry->second = observer.add_header(entry->first);
    entry->second.from_vendor = is_under_any(file, toolchain.include_dirs);
  }
  return scans;
}

void observe_probes(Observer& observer, const std::string& root,
                    const std::map<std::string, std::string>& texts, Scans& scans) {
  const std::string file = follow_probes(scans, [&](const std::string& path) {
    const auto text = texts.find(path);
    return text != texts.end() ? text->second : read_if_present(join_path(root, path)).value_or("");
  });
  if (!file.empty()) observer.refuse({Cause::ComputedProbe, file});
}

void observe_search(Observer& observer, const Scans& scans, SearchReport search,
                    const Strings& precompiled, const std::string& own_folder) {
  for (Strings& list : search.lists) std::ranges::transform(list, list.begin(), tidy_path);
  for (const Strings& list : search.lists) {
    for (const std::string& dir : list) {
      if (dir != own_folder) observer.expect_folder(dir);
    }
  }
  SearchedPaths searched = searched_paths(scans, search);
  for (Strings* paths : {&searched.earlier, &searched.computed, &searched.probed_by_user,
                         &searched.probed_by_vendor, &searched.named}) {
    if (!own_folder.empty())
      std::erase_if(*paths, [&](const auto& path) { return path.starts_with(own_folder + "/"); });
  }
  for (const std::string& path : searched.earlier) observer.add(path, Input::Kind::Content);
  for (const std::string& path : searched.computed) observer.add(path, Input::Kind::Present);
  observe_probed(observer, searched, search);
  std::erase_if(searched.named, [&](const auto& path) { return !observer.add_if_copy(path); });
  if (searched.named.empty()) return;
  // A prefix was itself compiled plainly, so only what is read after it can lose a twin.
  Scans later = scans;
  for (const std::string& file : precompiled) later.erase(tidy_path(file));
  const Strings named = searched_paths(later, search).named;
  const auto computes_include = [](const auto& scan) {
    return scan.second.computed_include && !scan.second.from_vendor;
  };
  if (std::ranges::find_first_of(searched.named, named) != searched.named.end() ||
      std::ranges::any_of(later, computes_include))
    observer.distrust_prefix();
}

bool needs_expansion(const Scans& scans) {
  return std::ranges::any_of(scans, [](const auto& scan) {
    // The C library's headers name symbols with macros, in every compile.
    return scan.second.mentions_clock || scan.second.mentions_assembler_file ||
           (scan.second.computed_assembly && !scan.second.from_vendor);
  });
}

void observe_quoted_files(Observer& observer, std::string_view diagnostics, const Strings& keyed) {
  const std::string text = without_colors(diagnostics);
  for (const std::string_view line : split(text, "\n")) {
    size_t colon = line.find(':');
    while (colon < line.size() - 1 && !is_digit(line[colon + 1])) colon = line.find(':', colon + 1);
    if (colon >= line.size() - 1 || starts_with_any(line, {" ", "In file included from "}))
      continue;
    const std::string path = tidy_path(line.substr(0, colon));
    if (path.size() <= NAME_MAX && !is_in_scratch(path) && !path.starts_with("/proc/") &&
        std::ranges::count(keyed, path) == 0)
      observer.add(path, Input::Kind::Content);
  }
}

void observe_assembler_files(Observer& observer, const std::string& root, const Command& command,
                             const SearchReport& search, std::string_view assembly) {
  // The assembler looks in the working directory, and then in the -I folders.
  Strings dirs = {"."};
  for (const Argument& argument : command.arguments()) {
    if (argument.meaning == Meaning::IncludeDir && argument.receiver == Receiver::Assembler)
      dirs.push_back(argument.value);
  }
  for (const Strings& list : search.lists) append(dirs, list);
  append(dirs, search.missing);
  Strings texts = {std::string(assembly)};
  std::set<std::string> seen;
  for (size_t i = 0; i < texts.size(); ++i) {
    const std::optional<Strings> names = assembler_files(texts[i]);
    if (!names) return observer.refuse(Cause::ComputedAssemblyFile);
    const bool may_be_text = llvm::StringRef(texts[i]).contains_insensitive(".include");
    for (const std::string& name : *names) {
      if (!seen.insert(name).second) continue;
      for (const std::string& path : observe_pulled_in(observer, root, dirs, name)) {
        if (may_be_text) texts.push_back(observer.add_text(path));
      }
    }
  }
  // A macro of one file could spell a directive from the words of another.
  if (texts.size() > 1 && !assembler_files(join(texts, "\n")))
    observer.refuse(Cause::ComputedAssemblyFile);
}

}  // namespace kninja

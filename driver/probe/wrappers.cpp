#include "driver/probe/wrappers.h"

#include <sys/stat.h>

namespace kninja {
namespace {

/// A folder's times move whenever a file in it comes or goes, which matters only if it was listed.
Stamp state_as_tried(const std::string& path, bool is_listed) {
  const Stamp stamp = stamp_of(path).value_or(Stamp());
  return stamp.is_directory() && !is_listed ? Stamp{.mode = S_IFDIR} : stamp;
}

bool is_users_script(const std::string& path) {
  return !contains_any(path,
                       {"/lib/python", "/lib64/python", "/perl/", "/perl5/", "/perl-base/"}) &&
         !starts_with_any(file_name(path),
                          {"hipcc", "hipconfig", "hipvars", "rocm_agent", "nvcc.profile"}) &&
         !path.ends_with(".h") && !contains(read_start(path, 4096), {"\0", 1});
}

/// Shells and make set these as they go, and kninja sets or passes the others.
bool is_ambient(std::string_view name) {
  return is_one_of(
      name, {"_", "PWD", "OLDPWD", "SHLVL", "SHELL", "MAKEFLAGS", "MFLAGS", "MAKELEVEL", "PATH",
             "HOME", "TMPDIR", "LD_LIBRARY_PATH", "LC_ALL", kNestedVariable});
}

}  // namespace

bool is_script(const std::string& program) { return read_start(program, 2) == "#!"; }

std::string program_behind(const std::string& program) {
  constexpr size_t kLongest = 4096;
  const std::string text = read_start(program, kLongest);
  if (!text.starts_with("#!/bin/sh\n") || text.size() == kLongest) return program;
  auto lines = split(text, "\n");
  std::erase_if(lines, [](std::string_view line) { return line.starts_with('#'); });
  const auto words = lines.size() == 1 ? split(lines[0], " ") : decltype(lines)();
  const bool forwards = words.size() == 3 && words[0] == "exec" && words[2] == "\"$@\"" &&
                        words[1].starts_with('/') && words[1].ends_with("/nvcc") &&
                        has_only_words_and(words[1], "/.-+");
  return forwards ? std::string(words[1]) : program;
}

bool is_amds_script(const std::string& program) {
  const std::string start = read_start(program, 200);
  return contains(start, "perl\n# Copyright") && contains(start, "Advanced Micro Devices");
}

TriedPaths TriedPaths::of(const FileUses& uses) {
  TriedPaths tried;
  for (const std::string& path : uses.paths_tried()) {
    tried.stamps[path] = state_as_tried(path, uses.opened.contains(path));
    if (std::string target = link_target(path); !target.empty())
      tried.links[path] = std::move(target);
  }
  return tried;
}

bool TriedPaths::are_unchanged() const {
  return std::ranges::all_of(stamps, [this](const auto& entry) {
    return state_as_tried(entry.first, entry.second.inode != 0) == entry.second &&
           link_target(entry.first) == variable(links, entry.first);
  });
}

Environment names_in_scripts(const Strings& files) {
  constexpr size_t kLongestScript = size_t{1} << 20;
  Environment names;
  for (const std::string& path : files) {
    const std::string text = is_users_script(path) ? read_start(path, kLongestScript) : "";
    std::set<std::string_view> own;
    for (const std::string_view line : split(text, "\n")) {
      if (trim(line).starts_with('#')) continue;
      // "NAME=value" at the top level hides the caller's variable from there on.
      const std::string_view assigned = line.substr(0, line.find('='));
      const bool assigns = assigned != line && is_identifier(assigned);
      for (const auto* at = line.begin() + (assigns ? assigned.size() : 0); at != line.end();) {
        const auto* begin = std::find_if(at, line.end(), is_word_char);
        at = std::find_if_not(begin, line.end(), is_word_char);
        const std::string_view word(begin, at);
        if (is_identifier(word) && !is_ambient(word) && !own.contains(word))
          names.emplace(word, path);
      }
      if (assigns) own.insert(assigned);
    }
  }
  return names;
}

}  // namespace kninja

#include "driver/adopt/place.h"

#include "driver/base/codec.h"
#include "driver/base/files.h"
#include "driver/base/variables.h"

namespace kninja {
namespace {

/// Compilers trust PWD if it leads to the right folder.
std::string working_folder(const Call& call, const Environment& environment) {
  const std::string named = variable(environment, "PWD");
  return named.starts_with('/') && named != call.directory && absolute_path(named) == call.directory
             ? named
             : call.directory;
}

/// One that holds the compiler is left out, since the compiler finds headers there unasked.
Strings python_environments(const Call& call) {
  Strings folders = call.command.values(Meaning::IncludeDir);
  append(folders, call.command.values(Meaning::SystemDir));
  for (std::string& folder : folders) {
    const size_t end = std::min(folder.rfind("/lib/python"), folder.rfind("/include"));
    folder.resize(folder.starts_with('/') && end != std::string::npos ? end : 0);
  }
  sort_unique(folders);
  std::erase_if(folders, [&](const std::string& folder) {
    return folder.empty() || is_within(call.compiler, folder) ||
           !(is_file(folder + "/pyvenv.cfg") || is_file(folder + "/conda-meta/history"));
  });
  return folders;
}

Surroundings surroundings(const Call& call, const std::string& working,
                          const Environment& environment) {
  const std::string temp = variable(environment, "TMPDIR");
  Surroundings where{{working, call.directory},
                     {},
                     temp.starts_with('/') ? tidy_path(temp) : "/tmp",
                     python_environments(call)};
  if (const std::string base = variable(environment, "KNINJA_BASE_DIR"); !base.empty())
    where.bases = {tidy_path(join_path(working, base)), absolute_path(base)};
  return where;
}

}  // namespace

Place::Place(const Call& call, const Environment& environment)
    : working_(working_folder(call, environment)),
      roots_(call.command, surroundings(call, working_, environment)),
      maps_(is_switched_on(environment, "KNINJA_MAP_PATHS")) {
  Strings folders = roots_.folders();
  if (call.command.has_debug_info() && working_ != "/") folders.push_back(working_);
  // No map can name a folder with a '=' in it, and nvcc splits its arguments and gives them to a
  // shell.
  maps_ = maps_ && std::ranges::none_of(folders, [&](const std::string& folder) {
            return contains(folder, "=") ||
                   (call.is_nvcc() && (!is_shell_safe(folder) || contains(folder, ",")));
          });
  shown_roots_ = define(kMacroPaths, call.command, Meaning::MacroPrefixMap, roots_.folders());
  define(kDebugPaths, call.command, Meaning::DebugPrefixMap, folders);
  variables_[kExactPaths] = encode(working_, call.directory, roots_.folders());
  variables_[kExactCall] = encode(call.directory, call.words);
  bound_.insert({kExactPaths, kExactCall});

  // The innermost comes last, and so wins.
  sort_unique(folders);
  for (const std::string& folder : maps_ ? folders : Strings()) {
    // Older gcc gives its assembler only the second.
    for (const char* option : {"-ffile-prefix-map=", "-fdebug-prefix-map="})
      map_flags_.push_back(cat(call.is_nvcc() ? "-Xcompiler=" : "", option, folder, "=."));
  }
}

Strings Place::define(const char* name, const Command& command, Meaning kind,
                      const Strings& folders) {
  std::vector<Strings> forms;
  Strings unmapped;
  for (const std::string& folder : folders) {
    forms.push_back(mapped_forms(command, kind, folder));
    if (!forms.back().empty() || maps_) continue;
    forms.back() = {folder};
    unmapped.push_back(folder);
    bound_.insert(name);
  }
  variables_[name] = encode(forms);
  return unmapped;
}

}  // namespace kninja

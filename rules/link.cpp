#include "rules/link.h"

namespace kninja {
namespace {

Strings search_dirs(const LinkSetup& setup) {
  Strings dirs;
  for (size_t i = 0; i < setup.flags.size(); ++i) {
    const std::string& flag = setup.flags[i];
    if (flag == "-L" && i + 1 < setup.flags.size()) {
      dirs.push_back(tidy_path(setup.flags[++i]));
    } else if (flag.starts_with("-L")) {
      dirs.push_back(tidy_path(flag.substr(2)));
    } else if (flag.starts_with("-Wl,-L")) {
      dirs.push_back(tidy_path(split(flag.substr(6) + ",.", ",")[0]));
    }
  }
  append(dirs, setup.linker.library_dirs);
  return dirs;
}

}  // namespace

bool OutputNames::is_hashed(std::string_view file) const {
  constexpr size_t kDigits = 16;
  return file.size() == stem.size() + 1 + kDigits + suffix.size() && file.starts_with(stem + "-") &&
         file.ends_with(suffix) &&
         file.substr(stem.size() + 1, kDigits).find_first_not_of("0123456789abcdef") ==
             std::string_view::npos;
}

OutputNames output_names(const std::string& library, LibraryKind kind) {
  if (kind == LibraryKind::Executable) return {"bin", library, ""};
  if (kind == LibraryKind::Object) return {"lib", library, ".o"};
  return {"lib", "lib" + library, kind == LibraryKind::Shared ? ".so" : ".a"};
}

OutputNames side_file_names(const std::string& library, LibraryKind kind) {
  OutputNames names = output_names(library, kind);
  names.suffix = ".weights";
  return names;
}

std::string link_argument(const std::string& item) {
  const bool is_path = contains_any(item, {"/", ".so."}) || item.ends_with(".a") ||
                       item.ends_with(".so") || item.ends_with(".o");
  return item.starts_with('-') || is_path ? item : "-l" + item;
}

Strings embed_command(const LinkSetup& setup, const std::string& source,
                      const std::string& object) {
  Strings argv = setup.linker.command;
  append(argv, tool_choosing_flags(setup.flags));
  append(argv, source.ends_with(".c") ? Strings{"-x", "c", "-std=gnu99", "-O1", "-fPIC", "-fno-lto"}
                                      : Strings{"-x", "assembler"});
  append(argv, {"-w", source, "-c", "-o", object});
  return argv;
}

std::string response_text(const Strings& inputs) {
  std::string text;
  for (const std::string& input : inputs) {
    text += cat("\"", replace_all(replace_all(input, "\\", "\\\\"), "\"", "\\\""), "\"\n");
  }
  return text;
}

Strings link_command(const LinkSetup& setup, const std::string& response_file,
                     const std::string& output, const std::string& depfile) {
  if (setup.kind == LibraryKind::Static)
    return {setup.archiver.command[0], "qcsD", output, "@" + response_file};
  Strings argv = setup.linker.command;
  append(argv, {"-o", output, "@" + response_file});
  if (setup.kind == LibraryKind::Object) {
    append(argv, tool_choosing_flags(setup.flags));
    append(argv, {"-r", "-nostdlib"});
    return argv;
  }
  append(argv, {"-Wl,-z,noexecstack", "-Wl,--dependency-file=" + depfile});
  if (setup.kind == LibraryKind::Shared) {
    // A kernel's calls must reach this library, not an earlier build that the process still holds.
    const OutputNames names = output_names(setup.name, setup.kind);
    append(argv,
           {"-shared", cat("-Wl,-soname,", names.stem, names.suffix), "-Wl,-Bsymbolic-functions"});
  }
  if (setup.links_shared_sibling) argv.emplace_back("-Wl,-rpath,$ORIGIN:$ORIGIN/../lib");
  // Relaxing would turn a load from the GOT into a 32-bit offset, which does not reach that far.
  if (setup.has_segments) argv.emplace_back("-Wl,--no-relax");
  append(argv, setup.flags);
  append(argv, {"-Wl,--as-needed", "-lm"});
  return argv;
}

Strings paths_searched_first(const LinkSetup& setup, const Strings& read) {
  const Strings dirs = search_dirs(setup);
  Strings paths;
  for (const std::string& path : read) {
    const std::string_view file = file_name(path);
    if (!file.starts_with("lib") || !(file.ends_with(".so") || file.ends_with(".a"))) continue;
    const std::string_view stem = file.substr(0, file.rfind('.'));
    for (const std::string& dir : dirs) {
      paths.push_back(join_path(dir, cat(stem, ".so")));
      paths.push_back(join_path(dir, cat(stem, ".a")));
      if (dir == parent_path(path)) break;
    }
  }
  sort_unique(paths);
  return paths;
}

}  // namespace kninja

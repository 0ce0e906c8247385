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

std::string link_argument(const std::string& item) {
  const bool is_path = contains_any(item, {"/", ".so."}) || item.ends_with(".a") ||
                       item.ends_with(".so") || item.ends_with(".o");
  return item.starts_with('-') || is_path ? item : "-l" + item;
}

std::string embed_text(const std::vector<ConstantSpec>& constants, const Strings& paths) {
  std::string text;
  for (size_t i = 0; i < constants.size(); ++i) {
    const std::string start = constants[i].name + "_start";
    const std::string end = constants[i].name + "_end";
    // Protected, so that a linker refuses to copy the end away from the start.
    text += cat(".section .rodata.", constants[i].name, ",\"a\",%progbits\n.balign 64\n", ".globl ",
                start, "\n.type ", start, ",%object\n", start, ":\n", ".incbin ", c_quote(paths[i]),
                "\n.size ", start, ",.-", start, "\n", ".globl ", end, "\n.protected ", end,
                "\n.type ", end, ",%object\n", end, ":\n.byte 0\n.size ", end, ",1\n");
  }
  return text + ".section .note.GNU-stack,\"\",%progbits\n";
}

Strings embed_command(const LinkSetup& setup, const std::string& source,
                      const std::string& object) {
  Strings argv = setup.linker.command;
  append(argv, tool_choosing_flags(setup.flags));
  append(argv, {"-w", "-c", "-x", "assembler", source, "-o", object});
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

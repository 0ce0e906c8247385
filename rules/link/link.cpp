#include "rules/link/link.h"

#include "rules/link/link_flags.h"
#include "toolchains/flags/choices.h"

namespace kninja {
namespace {

/// The values of an option that the linker gets, however it is spelled.
Strings option_values(const Command& link, std::string_view short_name,
                      std::string_view long_name) {
  Strings words;
  for (const Argument& argument : link.arguments()) {
    if (argument.meaning == Meaning::LinkerWords) append(words, linker_words(argument));
    if (argument.meaning == Meaning::Library || argument.meaning == Meaning::LibraryDir)
      append(words, {argument.name, argument.value});
  }
  Strings values;
  for (size_t i = 0; i < words.size(); ++i) {
    if (is_one_of(words[i], {short_name, long_name})) {
      if (++i < words.size()) values.emplace_back(words[i]);
    } else if (words[i].starts_with(short_name)) {
      values.emplace_back(words[i].substr(short_name.size()));
    } else if (words[i].starts_with(cat(long_name, "="))) {
      values.emplace_back(words[i].substr(long_name.size() + 1));
    }
  }
  return values;
}

Strings library_folders(const LinkSetup& setup, const Command& link) {
  Strings dirs = option_values(link, "-L", "--library-path");
  std::ranges::transform(dirs, dirs.begin(), tidy_path);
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
  if (is_device_only(kind)) return {"device", library, ""};
  if (kind == LibraryKind::Executable) return {"bin", library, ""};
  if (kind == LibraryKind::Object) return {"lib", library, ".o"};
  return {"lib", "lib" + library, kind == LibraryKind::Shared ? ".so" : ".a"};
}

OutputNames side_file_names(const std::string& library, LibraryKind kind) {
  OutputNames names =
      output_names(library, kind == LibraryKind::Executable ? kind : LibraryKind::Shared);
  names.suffix = ".weights";
  return names;
}

OutputNames LinkSetup::output() const {
  OutputNames names = output_names(name, kind);
  if (!cmake) return names;
  return {"cmake/" + name, "kernels", is_linked(kind) ? ".parts" : names.suffix};
}

std::string soname_of(const LibrarySpec& library, const Strings& flags) {
  if (library.kind != LibraryKind::Shared) return "";
  const Strings given = linker_option_values({kLinkDialect, flags}, {"soname", "h"});
  if (!given.empty()) return given.back();
  const std::string& number = library.soversion.empty() ? library.version : library.soversion;
  return cat("lib", library.name, ".so", number.empty() ? "" : ".", number);
}

Strings versioned_names(const std::string& library, const std::string& version,
                        const std::string& soname) {
  const std::string stable = cat("lib", library, ".so");
  Strings names;
  if (!soname.empty() && !version.empty()) names.push_back(cat(stable, ".", version));
  if (!soname.empty() && soname != stable && std::ranges::count(names, soname) == 0 &&
      !soname.starts_with('.') && has_only_words_and(soname, "-.+"))
    names.push_back(soname);
  return names;
}

Strings link_arguments(const std::string& item, const std::string& root) {
  if (starts_with_any(item, {"-", "@"})) return {item};
  if (item.ends_with(".so") || contains(file_name(item), ".so.")) {
    // The loader must find it again, from any working directory.
    const std::string path = tidy_path(join_path(root, item));
    return {path, "-Xlinker", "-rpath", "-Xlinker", std::string(parent_path(path))};
  }
  return {contains(item, "/") || item.ends_with(".a") || item.ends_with(".o") ? item : "-l" + item};
}

Strings embed_arguments(const std::string& source) {
  if (!source.ends_with(".c")) return {source};
  return {"-fPIC", "-w", "-x", "c", source, "-x", "none"};
}

Strings embed_command(const LinkSetup& setup, const std::string& source,
                      const std::string& object) {
  Strings argv = setup.linker.command;
  append(argv, tool_choosing_flags(Command(kLinkDialect, setup.flags)));
  append(argv, embed_arguments(source));
  append(argv, {"-w", "-fno-lto", "-o", object, "-c"});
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
                     const std::string& output, const std::string& depfile,
                     const Strings& binding) {
  if (setup.is_archive()) return {setup.archiver.command[0], "qcsD", output, "@" + response_file};
  Strings argv = setup.linker.command;
  append(argv, {"-o", output, "@" + response_file});
  if (setup.kind == LibraryKind::Object) {
    append(argv, tool_choosing_flags(Command(kLinkDialect, setup.flags)));
    append(argv, {"-r", "-nostdlib"});
    return argv;
  }
  argv.push_back("-Wl,--dependency-file=" + depfile);
  if (setup.kind == LibraryKind::Shared)
    append(argv, {"-shared", "-Xlinker", "-soname", "-Xlinker", setup.soname});
  append(argv, binding);
  append(argv, flags_after_objects(setup));
  return argv;
}

std::string cpp_runtime(const Strings& flags) {
  const auto is_libcxx = [](const Argument& argument) {
    return argument.name == "-stdlib" && argument.value == "libc++";
  };
  return std::ranges::any_of(Command(kLinkDialect, flags).arguments(), is_libcxx) ? "-lc++"
                                                                                  : "-lstdc++";
}

Strings flags_after_objects(const LinkSetup& setup) {
  Strings argv = {"-Wl,-z,noexecstack"};
  if (setup.links_shared_sibling) argv.emplace_back("-Wl,-rpath,$ORIGIN:$ORIGIN/../lib");
  // Relaxing would turn a load from the GOT into a 32-bit offset, which does not reach that far.
  if (setup.has_segments) argv.emplace_back("-Wl,--no-relax");
  append(argv, Command(kLinkDialect, setup.flags).words_where([&](const Argument& argument) {
    return argument.meaning != Meaning::Pie || setup.kind == LibraryKind::Executable;
  }));
  append(argv, {"-Wl,--as-needed", "-lm"});
  return argv;
}

std::vector<Strings> places_of_link_inputs(const LinkSetup& setup) {
  const Command link(kLinkDialect, setup.flags);
  std::vector<Strings> inputs;
  for (const Argument& argument : link.arguments()) {
    if (argument.meaning == Meaning::Input) inputs.push_back({argument.value});
    if (argument.meaning != Meaning::LinkerWords) continue;
    for (const std::string& word : linker_words(argument)) {
      if (word.ends_with(".a") && !word.starts_with('-')) inputs.push_back({word});
    }
  }
  const Strings dirs = library_folders(setup, link);
  for (const std::string& name : option_values(link, "-l", "--library")) {
    Strings& places = inputs.emplace_back();
    for (const std::string& dir : dirs) {
      if (name.starts_with(':')) {
        places.push_back(join_path(dir, name.substr(1)));
      } else {
        append(places, {cat(dir, "/lib", name, ".so"), cat(dir, "/lib", name, ".a")});
      }
    }
  }
  return inputs;
}

Strings paths_searched_first(const LinkSetup& setup, const Strings& read) {
  const Command link(kLinkDialect, setup.flags);
  const Strings dirs = library_folders(setup, link);
  const Strings libraries = option_values(link, "-l", "--library");
  Strings paths;
  for (const std::string& path : read) {
    const std::string file(file_name(path));
    Strings names = {file};
    if (file.starts_with("lib") && (file.ends_with(".so") || file.ends_with(".a"))) {
      const std::string stem = file.substr(0, file.rfind('.'));
      names = {stem + ".so", stem + ".a"};
    } else if (std::ranges::count(libraries, ":" + file) == 0) {
      continue;
    }
    for (const std::string& dir : dirs) {
      for (const std::string& name : names) paths.push_back(join_path(dir, name));
      if (dir == parent_path(path)) break;
    }
  }
  sort_unique(paths);
  return paths;
}

}  // namespace kninja

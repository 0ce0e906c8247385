#include "driver/package/used_files.h"

#include "rules/package/tree_layout.h"

namespace kninja {
namespace {

constexpr std::array<std::string_view, 3> kPathVariables = {"CPATH", "C_INCLUDE_PATH",
                                                            "CPLUS_INCLUDE_PATH"};

/// The compiler reports the folders of its path variables among its own.
Strings vendor_folders(const CompileJob& job) {
  const auto lexical = [&](std::string_view dir) {
    return lexical_path(join_path(job.context.root, dir));
  };
  Strings folders;
  for (const std::string& dir : job.setup.toolchain.include_dirs) folders.push_back(lexical(dir));
  for (const std::string_view name : kPathVariables) {
    const std::string value = variable(job.context.tool_environment, name);
    for (const std::string_view dir : split(value, ":")) std::erase(folders, lexical(dir));
  }
  return folders;
}

/// The absolute paths in the command, which can be respelled, and the folders of those that are
/// files. An absolute path in a source cannot.
Strings movable_starts(const CompileSetup& setup, const Kernel& kernel) {
  Strings words = command_of(setup).words_where(
      [](const Argument& argument) { return argument.meaning != Meaning::Define; });
  words.push_back(kernel.source);
  Strings starts;
  for (const std::string& word : words) {
    if (!contains(word, "/")) continue;
    const std::string path = tidy_path(word.substr(word.find('/')));
    starts.push_back(join_path(is_file(path) ? parent_path(path) : path, ""));
  }
  return starts;
}

}  // namespace

CompileSetup self_contained_setup(const CompileJob& job) {
  CompileSetup setup = job.setup;
  const Environment& environment = job.context.tool_environment;
  const Strings& command = setup.toolchain.command;
  setup.flags = split_words(variable(environment, "NVCC_PREPEND_FLAGS"));
  if (!is_gpu(setup.language)) {
    const auto is_flag = [](const std::string& word) { return word.starts_with('-'); };
    setup.flags.assign(std::ranges::find_if(command, is_flag), command.end());
  }
  append(setup.flags, job.setup.flags);
  append(setup.flags, split_words(variable(environment, "NVCC_APPEND_FLAGS")));
  append(setup.flags, split_words(variable(environment, "HIPCC_COMPILE_FLAGS_APPEND")));
  for (const std::string_view name : kPathVariables) {
    const std::string value = variable(environment, name);
    for (const std::string_view dir : split(value, ":"))
      append(setup.flags, {name == "CPATH" ? "-I" : "-isystem", std::string(dir)});
  }
  return setup;
}

Expected<Strings> files_of_kernel(const Store& store, const CompileJob& job, const Kernel& kernel,
                                  const Record& record) {
  const auto inputs = decode<Inputs>(store.read_blob(record.inputs).value_or(""));
  if (!inputs) return failure(cat("the cache lost its record of ", kernel.name, "; try again"));
  const Strings vendor = vendor_folders(job);
  const Strings movable = movable_starts(self_contained_setup(job), kernel);
  const auto is_under = [](const std::string& path, const Strings& folders) {
    return std::ranges::any_of(folders, [&](const auto& dir) { return path.starts_with(dir); });
  };
  Strings files = files_named_in(job.setup_parts);
  for (const Input& input : *inputs) {
    if (input.kind != Input::Kind::Content && input.kind != Input::Kind::Present) continue;
    const bool absolute = input.name.starts_with('/');
    if (absolute && is_under(lexical_path(input.name), vendor)) continue;
    // The programs that a wrapper ran.
    if (job.setup.toolchain.is_wrapped && is_under(input.name, {"/bin/", "/lib", "/usr/"}) &&
        !is_under(input.name, movable))
      continue;
    if (absolute && !is_under(input.name, movable)) {
      return usage_error(cat("cannot export ", kernel.name, ": it reaches '", input.name,
                             "' by its absolute path; put its folder in include_dirs instead"));
    }
    files.push_back(input.name);
  }
  return files;
}

Strings files_named_in(const KeyParts& parts) {
  constexpr std::string_view kLabel = "file ";
  Strings files;
  for (const KeyPart& part : parts) {
    if (part.name.starts_with(kLabel)) files.push_back(part.name.substr(kLabel.size()));
  }
  return files;
}

std::map<std::string, Strings> libraries_found_in(const std::string& root, const Strings& flags) {
  std::map<std::string, Strings> found;
  const Command link(kLinkDialect, flags);
  const Strings libraries = link.values(Meaning::Library);
  for (const std::string& dir : link.values(Meaning::LibraryDir)) {
    if (dir.starts_with('/') && !lexical_path(dir).starts_with(lexical_path(root))) continue;
    Strings& files = found[dir];
    for (const std::string& file : list_directory(join_path(root, dir))) {
      for (const std::string& name : libraries) {
        if (file == cat("lib", name, ".a") || file.starts_with(cat("lib", name, ".so")) ||
            ":" + file == name)
          files.push_back(join_path(dir, file));
      }
    }
  }
  return found;
}

}  // namespace kninja

#include "driver/package/contents.h"

#include "driver/base/files.h"
#include "driver/package/library_file.h"
#include "rules/package/imports.h"
#include "rules/package/target_facts.h"

namespace kninja {
namespace {

/// A path from the manifest's folder means nothing where the package is used.
bool is_relative_input(const Argument& argument) {
  return (argument.meaning == Meaning::LibraryDir || argument.meaning == Meaning::Input ||
          argument.meaning == Meaning::ResponseFile) &&
         !argument.value.starts_with('/');
}

/// What kninja's own link gets from the compiler that drives it, and a C program's would lack.
Strings language_runtimes(const LibrarySpec& library, const Strings& link) {
  const auto is_c = [](const KernelSpec& kernel) {
    return kernel.language == Language::C || is_generator(kernel.language);
  };
  if (std::ranges::all_of(library.kernels, is_c)) return {"-lm"};
  return {cpp_runtime(link), "-lm"};
}

class Gatherer {
 public:
  Gatherer(const ProjectSpec& project, const std::string& build_dir, bool with_links)
      : project_(project), build_dir_(build_dir), with_links_(with_links) {}

  Error add_library(const LibrarySpec& library, const std::string& version) {
    const std::string name = output_names(library.name, library.kind).stable();
    KNINJA_ASSIGN(const std::vector<LibraryInfo> found,
                  read_library_file(join_path(build_dir_, name)));
    const auto info = std::ranges::find(found, library.name, &LibraryInfo::name);
    if (info == found.end()) return failure(cat("the linker dropped the description of ", name));
    contents.libraries.push_back(*info);
    KNINJA_TRY(add_headers(library));
    if (is_device_only(library.kind)) {
      for (const std::string& file : list_directory(join_path(build_dir_, name)))
        add_output(join_path(name, file));
      return Error::success();
    }

    Import made{library.name, library.kind};
    made.file = add_names(library, *info);
    made.soname = info->soname;
    made.defines = library.for_users.defines;
    made.has_headers = std::ranges::any_of(
        contents.files, [](const auto& file) { return file.first.starts_with("include/"); });
    for (const LibrarySpec* sibling : named_siblings(project_, library)) {
      if (!is_linked(library.kind) || sibling->kind == library.kind)
        made.siblings.push_back(sibling->name);
    }
    if (!is_linked(library.kind)) {
      made.link = flags_for_users(*info);
      append(made.link, language_runtimes(library, info->link));
    }
    if (std::ranges::count(info->tensors, "side", &LibraryInfo::Tensor::placement) > 0) {
      made.weights = side_file_names(library.name, library.kind).stable();
      add_output(made.weights);
    }
    KNINJA_ASSIGN(auto files, import_files(made, version.empty() ? library.version : version));
    contents.texts.merge(files);
    return Error::success();
  }

  Contents contents;

 private:
  void add_output(const std::string& name) { contents.files[name] = {join_path(build_dir_, name)}; }

  Error add_headers(const LibrarySpec& library) {
    for (const PublicHeader& header : library.installed_headers(build_dir_)) {
      const std::string path = join_path(project_.root, header.file);
      const std::string& first =
          contents.files.try_emplace("include/" + header.name, Contents::File{path})
              .first->second.path;
      if (!is_same_file(first, path)) {
        return usage_error(cat("'", first, "' and '", path, "' would both be include/", header.name,
                               "\nrename one, or give its library another 'header'"));
      }
    }
    return Error::success();
  }

  /// Returns the name that users link.
  std::string add_names(const LibrarySpec& library, const LibraryInfo& info) {
    const std::string stable = output_names(library.name, library.kind).stable();
    const Contents::File file{join_path(build_dir_, stable), is_linked(library.kind)};
    Strings names =
        versioned_names(library.name, with_links_ ? info.library_version : "", info.soname);
    for (std::string& name : names) name.insert(0, "lib/");
    names.push_back(stable);
    for (size_t i = 0; i < names.size(); ++i) {
      if (i == 0 || !with_links_) {
        contents.files[names[i]] = file;
      } else {
        contents.links[names[i]] = file_name(names[i - 1]);
      }
    }
    return names[0];
  }

  Strings flags_for_users(const LibraryInfo& info) {
    Strings kept;
    const Command link(kLinkDialect, info.link);
    for (const Argument& argument : link.arguments()) {
      const bool joins =
          argument.meaning == Meaning::Library || argument.meaning == Meaning::LibraryDir;
      const Strings words = joins ? Strings{argument.name + argument.value} : argument.words;
      if (is_relative_input(argument)) {
        contents.warnings.push_back(cat("users of ", info.name, " must supply '", words[0],
                                        "' themselves; the package does not hold it"));
      } else {
        append(kept, words);
      }
    }
    return kept;
  }

  const ProjectSpec& project_;
  const std::string& build_dir_;
  bool with_links_;
};

}  // namespace

Expected<Contents> gather_contents(const ProjectSpec& project, const std::string& build_dir,
                                   const std::string& version, bool with_links) {
  Gatherer gatherer(project, build_dir, with_links);
  for (const LibrarySpec& library : project.libraries)
    KNINJA_TRY(gatherer.add_library(library, version));
  return std::move(gatherer.contents);
}

}  // namespace kninja

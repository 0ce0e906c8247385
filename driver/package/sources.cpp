#include "driver/package/sources.h"

#include "driver/package/exported_constants.h"
#include "driver/package/staging.h"
#include "driver/package/used_files.h"
#include "rules/package/cmake_lists.h"
#include "rules/package/cmake_modules.h"
#include "rules/package/kernel_script.h"
#include "rules/package/target_facts.h"
#include "rules/source/tokens.h"

namespace kninja {
namespace {

/// Marks an export. Its folder also keeps the project's globs out of the tree.
constexpr std::string_view kMark = ".kninja/exported";

void erase_run(Strings& flags, const Strings& run) {
  const auto found = std::search(flags.begin(), flags.end(), run.begin(), run.end());
  if (run.empty() || found == flags.end()) return;
  flags.erase(found, found + std::ssize(run));
  erase_run(flags, run);
}

/// What the library needs that only kninja's own link or generators can do, or "".
std::string export_obstacle(const PlannedLibrary& library, const Actions& actions) {
  if (is_device_only(library.job.setup.kind)) return "is device-only";
  if (library.job.has_dispatch()) return "has a list of ISAs";
  if (!library.job.setup.device_links.empty()) return "has relocatable device code";
  for (const size_t index : library.kernels) {
    const CompileSetup& setup = actions.setups[actions.kernels[index].job].setup;
    if (is_generator(setup.language)) return cat("has ", language_name(setup.language), " kernels");
    if (setup.language == Language::Cuda && setup.toolchain.family != Family::Nvcc)
      return "has CUDA for clang";
  }
  return "";
}

class Exporter {
 public:
  Exporter(const ProjectSpec& project, Planner& planner)
      : project_(project), planner_(planner), actions_(planner.actions()) {}

  Error write(const std::string& dir) {
    const std::vector<std::optional<Record>> records = planner_.look_up();
    for (size_t i = 0; i < records.size(); ++i) KNINJA_TRY(add_kernel(i, records[i]));
    for (size_t i = 0; i < project_.libraries.size(); ++i) add_library(i);
    sort_unique(files_);
    const TreeLayout layout(project_.root, files_);
    for (const std::string& file : files_) KNINJA_TRY(add_copy(layout.place(file), file));
    for (const std::string& folder : layout.folders()) texts_[folder + "/.keep"];
    KNINJA_ASSIGN(const std::unique_ptr<Staging> staging, Staging::create(dir));
    for (size_t i = 0; i < libraries_.size(); ++i) KNINJA_TRY(add_objects(i, layout, *staging));
    Strings headers;
    for (const auto& [path, names] : headers_) headers.push_back(layout.place(path));
    KNINJA_ASSIGN(texts_["CMakeLists.txt"], cmake_lists_text(libraries_, headers, layout));
    texts_["cmake/project.cmake"] = kProjectModule;
    texts_["cmake/object.cmake"] = kObjectModule;
    texts_[std::string(kMark)];
    for (const auto& [name, text] : actions_.kernel_headers) texts_["cmake/include/" + name] = text;

    for (const auto& [place, text] : texts_) {
      KNINJA_ASSIGN(const std::string to, staging->place_for(place));
      KNINJA_TRY(write_file(to, text));
    }
    for (const auto& [place, from] : copies_) {
      KNINJA_ASSIGN(const std::string to, staging->place_for(place));
      KNINJA_ASSIGN(AtomicFile file, AtomicFile::create(to));
      KNINJA_TRY(file.copy_in(from, 0, stamp_of(from).value_or(Stamp()).size, 0));
      KNINJA_TRY(file.commit());
    }
    return staging->commit(Staging::Folders::Replace);
  }

 private:
  bool header_mentions(const std::string& path, const Strings& macros) {
    std::optional<std::set<std::string>>& names = headers_[path];
    if (!names && !macros.empty()) {
      const std::string text = read_if_present(join_path(project_.root, path)).value_or("");
      names.emplace();
      for (const std::string_view name : identifiers_in(text)) names->emplace(name);
    }
    return std::ranges::any_of(macros, [&](const auto& macro) { return names->contains(macro); });
  }

  Error add_kernel(size_t index, const std::optional<Record>& record) {
    KNINJA_TRY(actions_.load_text(index));
    const KernelAction& action = actions_.kernels[index].action;
    const CompileJob& job = actions_.setups[actions_.kernels[index].job];
    if (!record) {
      const std::vector<PastCompile> past = planner_.store().history(action.history_name);
      const std::string reason = past.empty() ? "" : past[0].uncached_reason;
      return failure(cat("cannot export ", action.kernel.name,
                         ": its headers are known only while it is cached, and ",
                         reason.empty() ? "it has changed or left the cache since it was built"
                                        : "it is not, because " + reason));
    }
    ExportedKernel exported{action.kernel, self_contained_setup(job), record->exports};
    if (!job.setup.toolchain.cpu_features.empty() && !makes_opaque_objects(job.setup)) {
      KNINJA_ASSIGN(const ObjectFile object,
                    ObjectFile::parse(planner_.store().read_blob(record->output).value_or("")));
      note_isa_symbols(object, exported);
    }
    KNINJA_ASSIGN(const Strings files,
                  files_of_kernel(planner_.store(), job, action.kernel, *record));
    const Strings macros = variant_macros(action.kernel);
    for (const std::string& file : files) {
      if (file != tidy_path(action.kernel.source))
        exported.headers_see_variant |= header_mentions(file, macros);
    }
    append(files_, files);
    if (!action.kernel.is_inline) files_.push_back(action.kernel.source);
    kernels_.push_back(std::move(exported));
    return Error::success();
  }

  void add_library(size_t index) {
    const LibrarySpec& spec = project_.libraries[index];
    const PlannedLibrary& planned = actions_.libraries[index];
    ExportedLibrary library{spec.name, spec.kind};
    for (const LibrarySpec* sibling : named_siblings(project_, spec))
      library.siblings.push_back(sibling->name);
    library.properties = version_properties(spec.name, spec.version, planned.job.setup.soname);
    library.defines = spec.for_users.defines;
    for (const PublicHeader& header : spec.installed_headers(planner_.context().build_dir)) {
      copies_["include/" + header.name] = join_path(project_.root, header.file);
      library.headers.push_back("include/" + header.name);
    }
    for (const size_t kernel : planned.kernels)
      library.languages.insert(kernels_[kernel].setup.language);
    for (const ExportedLibrary& other : libraries_) {
      if (other.kind != LibraryKind::Shared && std::ranges::count(library.siblings, other.name) > 0)
        library.languages.insert(other.languages.begin(), other.languages.end());
    }
    library.link = planned.job.setup.flags;
    for (const CompileJob& job : actions_.setups) {
      if (library.languages.contains(job.setup.language))
        erase_run(library.link, job.setup.toolchain.runtime_flags);
    }

    // Absolute paths outside the project name what is installed, and stay as they are.
    Strings named = files_named_in(planned.job.parts);
    for (const std::string& flag : library.link) {
      if (!flag.starts_with('-') && is_file(join_path(project_.root, flag))) named.push_back(flag);
    }
    for (const std::string& path : named) {
      if (path.starts_with('/') && !path.starts_with(project_.root + "/")) continue;
      library.linked_paths.insert(path);
      files_.push_back(path);
    }
    for (const auto& [folder, files] : libraries_found_in(project_.root, library.link)) {
      library.linked_paths.insert(folder);
      append(files_, files);
    }
    libraries_.push_back(std::move(library));
  }

  /// Links are not kept, so "link/../a.h" and "a.h" would land in one place.
  Error add_copy(const std::string& place, const std::string& file) {
    const std::string path = join_path(project_.root, file);
    const auto [copy, is_new] = copies_.emplace(place, path);
    if (is_new || absolute_path(copy->second) == absolute_path(path)) return Error::success();
    return usage_error(cat("cannot export both '", copy->second, "' and '", path,
                           "': only a symbolic link tells them apart"));
  }

  Error add_objects(size_t index, const TreeLayout& layout, const Staging& staging) {
    ExportedLibrary& library = libraries_[index];
    // In the order of kninja's own link: see gather_objects().
    std::vector<size_t> order = actions_.libraries[index].kernels;
    std::ranges::stable_sort(order, {}, [&](size_t kernel) {
      return kernels_[kernel].setup.toolchain.cpu_features.size();
    });
    for (const size_t kernel : order) {
      const ExportedKernel& exported = kernels_[kernel];
      ExportedLibrary::Object object{
          cat("kernels/", library.name, "/", std::to_string(library.objects.size()))};
      KNINJA_TRY(add_kernel_script(exported, object.stem, layout, texts_));
      object.inputs = {exported.kernel.is_inline
                           ? cat(object.stem, language_suffix(exported.setup.language))
                           : layout.place(exported.kernel.source)};
      library.objects.push_back(std::move(object));
    }
    KNINJA_TRY(export_constants(actions_.libraries[index].job, staging, library, texts_));
    if (!library.weights.empty())
      copies_[library.weights] = join_path(planner_.context().build_dir, library.weights);
    return Error::success();
  }

  const ProjectSpec& project_;
  Planner& planner_;
  Actions& actions_;
  std::vector<ExportedKernel> kernels_;
  std::vector<ExportedLibrary> libraries_;
  Strings files_;  ///< Of the project, as tools name them.
  /// Those that kernels include, with their identifiers once a variant has asked.
  std::map<std::string, std::optional<std::set<std::string>>> headers_;
  TreeTexts texts_;
  std::map<std::string, std::string> copies_;  ///< Absolute paths, by place.
};

}  // namespace

Error check_export_folder(const std::string& dir) {
  const std::optional<Stamp> present = stamp_of(dir);
  if (!present || is_file(join_path(dir, kMark)) ||
      (present->is_directory() && list_directory(dir).empty()))
    return Error::success();
  return usage_error(
      cat("'", dir, "' is neither an empty folder nor an earlier export; choose another with -o"));
}

Error export_sources(const ProjectSpec& project, Planner& planner, const std::string& dir) {
  KNINJA_TRY(check_export_folder(dir));
  for (const PlannedLibrary& library : planner.actions().libraries) {
    if (const std::string obstacle = export_obstacle(library, planner.actions()); !obstacle.empty())
      return usage_error(cat("cannot export ", library.job.setup.name, " as sources: it ", obstacle,
                             "\npackage it without --sources"));
  }
  return Exporter(project, planner).write(dir);
}

}  // namespace kninja

#include "driver/pipeline/project.h"

#include "driver/manifest/manifest.h"

namespace kninja {
namespace {

void add_flags(const std::map<Language, Strings>& flags, ProjectSpec& project) {
  std::map<std::pair<std::shared_ptr<const CompileOptions>, Language>,
           std::shared_ptr<CompileOptions>>
      changed;
  for (LibrarySpec& library : project.libraries) {
    for (KernelSpec& kernel : library.kernels) {
      const auto extra = flags.find(is_generator(kernel.language) ? Language::C : kernel.language);
      if (extra == flags.end()) continue;
      std::shared_ptr<CompileOptions>& options = changed[{kernel.options, kernel.language}];
      if (!options) {
        options = std::make_shared<CompileOptions>(*kernel.options);
        options->flags.insert(options->flags.begin(), extra->second.begin(), extra->second.end());
      }
      kernel.options = options;
    }
  }
}

}  // namespace

Expected<ProjectSpec> load_project(const Request& request, const Environment& environment) {
  const bool here = request.directory == absolute_path(".");
  KNINJA_ASSIGN(
      ProjectSpec project,
      request.manifest.empty()
          ? project_from_sources(request.directory, request.sources, environment)
          : load_manifest(here ? request.manifest : join_path(request.directory, request.manifest),
                          request.build_dir, InputFiles::MustExist, environment));
  add_flags(request.flags, project);
  return project;
}

}  // namespace kninja

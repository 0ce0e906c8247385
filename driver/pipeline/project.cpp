#include "driver/pipeline/project.h"

#include "driver/manifest/manifest.h"
#include "driver/pipeline/parent_flags.h"

namespace kninja {

Expected<ProjectSpec> load_project(const Request& request, const Environment& environment) {
  const bool here = request.directory == absolute_path(".");
  KNINJA_ASSIGN(
      ProjectSpec project,
      request.manifest.empty()
          ? project_from_sources(request.directory, request.sources, environment)
          : load_manifest(here ? request.manifest : join_path(request.directory, request.manifest),
                          request.build_dir, InputFiles::MustExist, environment, request.choices));
  KNINJA_TRY(add_parent_flags(request, project));
  return project;
}

}  // namespace kninja

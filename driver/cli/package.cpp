#include "driver/cli/package.h"

#include "driver/job/messages.h"
#include "driver/package/host.h"
#include "driver/package/install.h"
#include "driver/package/library_file.h"
#include "driver/package/pack.h"
#include "driver/package/package_reader.h"
#include "driver/package/sources.h"
#include "driver/pipeline/project.h"
#include "rules/package/report.h"
#include "rules/spec/json.h"

namespace kninja {
namespace {

Error cannot(std::string_view action, const std::string& file, Error cause) {
  return failure(cat("cannot ", action, " '", file, "': ", llvm::toString(std::move(cause))));
}

void warn(const Strings& warnings) {
  for (const std::string& warning : warnings)
    write_to_stderr(cat("kninja: warning: ", printable(warning), "\n"));
}

Error check_output(const PackageArguments& arguments) {
  if (arguments.sources) return check_export_folder(arguments.file);
  for (const std::string_view suffix : {".gz", ".tgz", ".zip", ".xz", ".zst", ".bz2"}) {
    if (arguments.file.ends_with(suffix))
      return usage_error(cat("a package is a plain tar, so its name cannot end in ", suffix));
  }
  const std::optional<Stamp> present = stamp_of(arguments.file);
  if (arguments.file.ends_with('/') || (present && !present->is_file()))
    return usage_error(cat("'", arguments.file, "' is not a file; -o names the archive to write"));
  return Error::success();
}

Expected<PackageIndex> contents_of(const std::string& file, bool is_library) {
  if (is_library) {
    KNINJA_ASSIGN(std::vector<LibraryInfo> libraries, read_library_file(file));
    return PackageIndex{.libraries = std::move(libraries)};
  }
  KNINJA_ASSIGN(PackageReader reader, PackageReader::open(file));
  KNINJA_TRY(reader.verify(nullptr));
  return reader.index();
}

Error unpack(const Invoker& invoker, const PackageArguments& arguments) {
  KNINJA_ASSIGN(PackageReader reader, PackageReader::open(arguments.file));
  const Fit fit = fit_here(reader.index().libraries, invoker.environment);
  if (!fit.obstacles.empty() && !arguments.force)
    return failure(printable(join(fit.obstacles, "; ")) + "\nto unpack it anyway, add --force");
  KNINJA_ASSIGN(const std::unique_ptr<Staging> staging, Staging::create(arguments.folder));
  KNINJA_TRY(reader.verify(staging.get()));
  KNINJA_TRY(staging->commit(Staging::Folders::Merge));
  warn(fit.obstacles);
  warn(fit.caveats);
  return Error::success();
}

}  // namespace

Expected<int> package_command(const Invoker& invoker, Request request, PackageArguments arguments) {
  KNINJA_ASSIGN(const Metadata metadata, parse_metadata(arguments.metadata));
  request.reproducible = true;
  KNINJA_ASSIGN(const ProjectSpec project, load_project(request, invoker.environment));
  if (arguments.file.empty())
    arguments.file =
        cat(request.build_dir, "/", project.libraries[0].name, arguments.sources ? "-src" : ".tar");
  KNINJA_TRY(check_output(arguments));
  KNINJA_ASSIGN(Pipeline pipeline,
                Pipeline::prepare(request, project, invoker.environment, invoker.program));
  KNINJA_ASSIGN(const bool built, run_build(invoker, pipeline, {}));
  if (!built) return kFailed;
  if (arguments.sources) {
    // The pipeline's own planner still knows the cache as it was before the build.
    KNINJA_ASSIGN(const std::unique_ptr<Planner> planner,
                  Planner::create(request, project, invoker.environment));
    KNINJA_TRY(export_sources(project, *planner, arguments.file));
  } else {
    KNINJA_ASSIGN(const Strings warnings, write_package(project, request.build_dir, metadata,
                                                        absolute_path(arguments.file)));
    warn(warnings);
  }
  write_to_stderr(cat("kninja: wrote ", arguments.file, "\n"));
  return 0;
}

Expected<int> install_command(const Invoker& invoker, const Request& request,
                              const std::string& prefix) {
  if (prefix.empty()) return usage_error("--prefix needs the name of a folder");
  const std::string folder = variable(invoker.environment, "DESTDIR") + absolute_path(prefix);
  if (absolute_path(folder) == request.build_dir)
    return usage_error(cat("'", prefix, "' is the build directory; choose another --prefix"));
  KNINJA_ASSIGN(const ProjectSpec project, load_project(request, invoker.environment));
  KNINJA_ASSIGN(Pipeline pipeline,
                Pipeline::prepare(request, project, invoker.environment, invoker.program));
  KNINJA_ASSIGN(const bool built, run_build(invoker, pipeline, {.names_outputs = false}));
  if (!built) return kFailed;
  KNINJA_ASSIGN(const Contents contents,
                gather_contents(project, request.build_dir, "", /*with_links=*/true));
  KNINJA_ASSIGN(const Strings warnings, install_contents(contents, folder));
  warn(warnings);
  write_to_stderr(cat("kninja: installed in ", folder, "\n"));
  return 0;
}

Expected<int> inspect_command(const Invoker& invoker, const std::string& file, bool json) {
  KNINJA_ASSIGN(const bool is_library, is_library_file(file));
  Expected<PackageIndex> contents = contents_of(file, is_library);
  if (!contents) return cannot("inspect", file, contents.takeError());
  const Fit fit = fit_here(contents->libraries, invoker.environment);
  write_to_stdout(json ? json_line(inspection_json(*contents, fit))
                       : inspection_text(*contents, fit));
  return 0;
}

Expected<int> unpack_command(const Invoker& invoker, const PackageArguments& arguments) {
  if (arguments.folder.empty()) return usage_error("unpack needs the name of a folder");
  KNINJA_ASSIGN(const bool is_library, is_library_file(arguments.file));
  if (is_library) return failure(cat("'", arguments.file, "' is a library, not a package"));
  if (Error error = unpack(invoker, arguments))
    return cannot("unpack", arguments.file, std::move(error));
  write_to_stderr(cat("kninja: unpacked into ", arguments.folder, "\n"));
  return 0;
}

}  // namespace kninja

#include "driver/cli/cmake.h"

#include "driver/database/database.h"
#include "driver/manifest/manifest.h"
#include "driver/pipeline/parent_flags.h"
#include "rules/package/target_facts.h"

namespace kninja {

Error add_stub_calls(const std::string& database, Request& request) {
  // A manifest with only device-only libraries has no target, and the project then may have none.
  if (!is_file(database)) return Error::success();
  KNINJA_ASSIGN(std::vector<ListedCall> calls,
                read_cmake_calls(database, cat("/", kStubName, ".")));
  for (ListedCall& call : calls) {
    if (is_same_file(std::string(parent_path(parent_path(call.file))),
                     request.build_dir + "/cmake"))
      request.stubs.push_back({call.file, call.directory, std::move(call.argv)});
  }
  return Error::success();
}

Expected<int> describe_targets_command(const Request& request) {
  KNINJA_ASSIGN(const ProjectSpec project,
                load_manifest(request.manifest, request.build_dir, InputFiles::MayBeMissing, {},
                              request.choices));
  const auto exists = [](const std::string& path) { return stamp_of(path).has_value(); };
  for (const LibrarySpec& library : project.libraries) {
    const std::string folder = cat(request.build_dir, "/cmake/", library.name);
    KNINJA_TRY(make_directories(folder));
    KNINJA_TRY(write_if_changed(folder + "/facts.cmake", target_facts(project, library, exists))
                   .takeError());
    KNINJA_TRY(write_if_changed(folder + "/sources.cmake", target_sources(project, library, exists))
                   .takeError());
    write_to_stdout(library.name + "\n");
  }
  return 0;
}

}  // namespace kninja

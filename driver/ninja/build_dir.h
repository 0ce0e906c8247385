// The files in a build directory that describe the build: the graph, compile_commands.json, and
// the request that plain `ninja` plans again from.
#pragma once

#include "driver/base/lock_file.h"
#include "driver/plan/planner.h"

namespace kninja {

/// Creates the directory and waits until no other kninja works in it.
Expected<LockFile> lock_build_dir(const std::string& build_dir,
                                  const std::function<void()>& on_wait);

struct SavedRequest {
  Request request;
  Environment environment;  ///< The variables that choose tools, targets and the cache.
  std::map<std::string, LibraryKind> libraries;

  KNINJA_FIELDS(request, environment, libraries)
};

/// If the directory has moved together with its project, the request follows it.
Expected<SavedRequest> load_request(const std::string& build_dir);
/// Also removes the outputs of libraries that the same manifest had before and has no more.
Error save_request(const Request& request, const ProjectSpec& project,
                   const Environment& environment);

Error write_compile_commands(const JobContext& context, const Actions& actions);

/// Warns if the directory's file system forbids running what is built there.
std::string noexec_warning(const std::string& build_dir);

}  // namespace kninja

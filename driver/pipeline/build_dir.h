// The files in a build directory that describe the build: the graph, compile_commands.json, and
// the request that plain `ninja` plans again from.
#pragma once

#include "driver/base/lock_file.h"
#include "driver/plan/planner.h"

namespace kninja {

/// Creates the directory and waits until no other build works in it.
Expected<LockFile> lock_build_dir(const std::string& build_dir);

/// Plain Ninja cannot hold the lock, so the plan that it asks for leaves its name: the directory is
/// then taken for as long as that process lives. Call it holding the lock.
Error claim_for_parent_ninja(const std::string& build_dir);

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

/// For a part of a project, the entries of its other files stay.
Error write_compile_commands(const JobContext& context, const Actions& actions, bool is_part);

/// Removes all that builds made, and keeps what plain `ninja` needs to make it again. Returns how
/// many libraries there were.
Expected<size_t> clean_build_dir(const std::string& build_dir);

/// Warns if the directory's file system forbids running what is built there.
std::string noexec_warning(const std::string& build_dir);

}  // namespace kninja

#include "driver/cli/call_session.h"

#include <sys/statvfs.h>

#include "driver/adopt/call_log.h"
#include "driver/job/messages.h"
#include "driver/remote/settings.h"

namespace kninja {
namespace {

/// As the user's shell spells it, through links, since build systems copy that spelling.
std::string working_folder(const Environment& environment) {
  const std::string spelled = variable(environment, "PWD");
  const std::string real = absolute_path(".");
  return spelled.starts_with('/') && absolute_path(spelled) == real ? tidy_path(spelled) : real;
}

/// In a build folder of CMake's, the folder of its sources. The build folder is a root anyway.
std::string project_folder(const std::string& here) {
  constexpr std::string_view kKey = "CMAKE_HOME_DIRECTORY:INTERNAL=";
  const std::string cache = read_if_present(join_path(here, "CMakeCache.txt")).value_or("");
  for (const std::string_view line : split(cache, "\r\n")) {
    if (line.starts_with(kKey)) return std::string(line.substr(kKey.size()));
  }
  return here;
}

void anchor_settings(Environment& environment) {
  const auto anchored = [&](std::string_view path) {
    return path.starts_with('/') ? std::string(path) : absolute_path(std::string(path));
  };
  for (auto& [name, value] : environment) {
    if (name == "KNINJA_CACHE_LAYERS") {
      Strings layers;
      for (const std::string_view layer : split(value, ":")) layers.push_back(anchored(layer));
      value = join(layers, ":");
    } else if (!value.empty() &&
               is_one_of(name, {"KNINJA_CACHE_DIR", "KNINJA_BASE_DIR", "KNINJA_USE_LOG"})) {
      value = anchored(value);
    }
  }
  environment.emplace("KNINJA_BASE_DIR", project_folder(working_folder(environment)));
}

/// What keeps results out of the cache that the user chose, or "".
Expected<std::string> cache_trouble(const Environment& environment) {
  Expected<StoreLocation> location = locate_store(environment, "");
  if (!location) {
    Error error = location.takeError();
    if (error.isA<UsageError>()) return error;
    return cat(llvm::toString(std::move(error)), "; the build goes on without a cache");
  }
  const std::string chosen = variable(environment, "KNINJA_CACHE_DIR");
  if (!chosen.empty() && absolute_path(chosen) != location->writable) {
    return cat("the cache '", chosen, "' is read-only, so new results go to '", location->writable,
               "'");
  }
  struct statvfs disk {};
  if (::statvfs(location->writable.c_str(), &disk) == 0 && disk.f_blocks != 0 && disk.f_bavail == 0)
    return cat("the disk of the cache '", location->writable, "' is full");
  return "";
}

}  // namespace

Expected<Environment> environment_for_calls(Environment environment) {
  anchor_settings(environment);
  KNINJA_TRY(remote_settings(environment).takeError());
  KNINJA_ASSIGN(const std::string trouble, cache_trouble(environment));
  if (!trouble.empty()) write_to_stderr(cat("kninja: warning: ", trouble, "\n"));
  return environment;
}

CallSession::CallSession(Scratch scratch, Environment environment)
    : scratch_(std::move(scratch)),
      environment_(std::move(environment)),
      log_(join_path(scratch_.path(), "calls.log")),
      outer_log_(std::exchange(environment_[kWrapLogVariable], log_)) {}

Expected<CallSession> CallSession::open(const Environment& environment) {
  KNINJA_ASSIGN(Environment for_calls, environment_for_calls(environment));
  KNINJA_ASSIGN(Scratch scratch, Scratch::create(variable(environment, "TMPDIR")));
  CallSession session(std::move(scratch), std::move(for_calls));
  KNINJA_TRY(write_file(session.log_, ""));
  return session;
}

std::vector<Outcome> CallSession::finish() const {
  std::vector<Outcome> outcomes = read_outcomes(log_);
  const Environment outer = {{kWrapLogVariable, outer_log_}};
  for (const Outcome& outcome : outcomes) log_outcome(outcome, outer, nullptr);
  return outcomes;
}

}  // namespace kninja

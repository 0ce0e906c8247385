#include "driver/library/access.h"

#include <dlfcn.h>

#include "driver/job/messages.h"

namespace kninja::jit {
namespace {

/// Nanoseconds on the wall clock. The remote is the process's, so this is too.
std::atomic<int64_t> remote_failed_at = 0;

}  // namespace

Environment without_failed_remote(Environment environment) {
  if (std::abs(now() - remote_failed_at) < kRemoteRetryAfter) environment.erase("KNINJA_REMOTE");
  return environment;
}

void note_remote_failure(const RemoteFaults& faults) {
  if (std::ranges::any_of(faults, &RemoteFault::is_down)) remote_failed_at = now();
}

Expected<std::unique_ptr<CacheAccess>> CacheAccess::open(const Environment& environment) {
  KNINJA_ASSIGN(StoreLocation location, locate_store(environment, ""));
  std::unique_ptr<CacheAccess> access(new CacheAccess(std::move(location)));
  KNINJA_ASSIGN(access->remote, Remote::open(without_failed_remote(environment)));
  return access;
}

CacheAccess::~CacheAccess() {
  const RemoteFaults faults = remote ? remote->take_faults() : RemoteFaults();
  note_remote_failure(faults);
  for (const RemoteFault& fault : faults) write_to_stderr(fault.warning());
}

Expected<std::string> find_own_program() {
  static const std::string library = [] {
    Dl_info info{};
    return ::dladdr(reinterpret_cast<void*>(&find_own_program), &info) != 0
               ? absolute_path(info.dli_fname)
               : "";
  }();
  for (const char* path : {"bin/kninja", KNINJA_PROGRAM_FROM_LIBRARY, "../bin/kninja"}) {
    if (const std::string program = join_path(parent_path(library), path); is_file(program))
      return program;
  }
  return failure(
      cat("the kninja program that belongs with '", library, "' is missing; install kninja again"));
}

}  // namespace kninja::jit

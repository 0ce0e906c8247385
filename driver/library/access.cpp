#include "driver/library/access.h"

#include <dlfcn.h>

#include "driver/job/messages.h"

namespace kninja::jit {
namespace {

/// Nanoseconds on the wall clock. The remote is the process's, so this is too.
std::atomic<int64_t>& remote_failed_at() {
  static std::atomic<int64_t> time = 0;
  return time;
}

}  // namespace

Environment without_failed_remote(Environment environment) {
  constexpr int64_t kMinute = 60'000'000'000;
  if (std::abs(now() - remote_failed_at()) < kMinute) environment.erase("KNINJA_REMOTE");
  return environment;
}

void note_remote_failure(const Strings& messages) {
  if (std::ranges::any_of(messages, says_remote_is_down)) remote_failed_at() = now();
}

Expected<std::unique_ptr<CacheAccess>> CacheAccess::open(const Environment& environment) {
  KNINJA_ASSIGN(StoreLocation location, locate_store(environment, ""));
  std::unique_ptr<CacheAccess> access(new CacheAccess(std::move(location)));
  KNINJA_ASSIGN(access->remote, Remote::open(without_failed_remote(environment)));
  return access;
}

CacheAccess::~CacheAccess() {
  const std::string warning = remote ? remote->take_warning() : "";
  note_remote_failure({warning});
  write_to_stderr(warning);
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

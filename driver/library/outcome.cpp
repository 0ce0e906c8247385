#include "driver/library/outcome.h"

#include <sys/statvfs.h>
#include <unistd.h>

namespace kninja::jit {

Expected<std::shared_ptr<const Scratch>> loadable_folder(const Environment& environment) {
  const std::string temp = variable(environment, "TMPDIR");
  for (const std::string& dir : Strings{temp.empty() ? "/tmp" : temp, "/tmp", "/var/tmp",
                                        variable(environment, "XDG_RUNTIME_DIR"), "/dev/shm"}) {
    struct statvfs status {};
    if (::statvfs(dir.c_str(), &status) != 0 || (status.f_flag & (ST_NOEXEC | ST_RDONLY)) != 0)
      continue;
    KNINJA_ASSIGN(Scratch scratch, Scratch::create(dir));
    return std::shared_ptr<const Scratch>(new Scratch(std::move(scratch)),
                                          [owner = ::getpid()](const Scratch* folder) {
                                            if (::getpid() == owner) delete folder;
                                          });
  }
  return failure(
      "every temporary folder is mounted noexec or read-only, so no library can be loaded; set "
      "TMPDIR to one that is not");
}

Strings gpu_archs_of(const Requirements& requirements) {
  Strings archs = requirements.cuda_archs;
  append(archs, requirements.hip_archs);
  return archs;
}

bool Promise::settle(Outcome outcome) {
  if (is_settled_) return false;
  const std::lock_guard lock(mutex_);
  if (outcome_) return false;
  outcome_ = std::move(outcome);
  is_settled_ = true;
  if (graph) --graph->awaited;
  settled_.notify_all();
  return true;
}

const Outcome* Promise::wait_for(std::chrono::milliseconds time) {
  if (is_settled_) return outcome();
  std::unique_lock lock(mutex_);
  return settled_.wait_for(lock, time, [&] { return outcome_.has_value(); }) ? &*outcome_ : nullptr;
}

}  // namespace kninja::jit

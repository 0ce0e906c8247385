#include "driver/job/job.h"

namespace kninja {

std::string job_file(std::string_view job) { return cat(kWorkFolder, "/", job, ".job"); }

std::string result_file(std::string_view job) { return cat(kWorkFolder, "/", job, ".result"); }

std::string object_file(const Digest& digest) { return cat(kWorkFolder, "/", digest.hex(), ".o"); }

std::string inline_file(const Kernel& kernel) {
  return cat(kPrivateFolder, "/inline/", digest_of(kernel.text).short_hex(), "/", kernel.source);
}

void JobResult::add(const JobResult& more) {
  append(kernels, more.kernels);
  append(libraries, more.libraries);
  append(messages, more.messages);
  append(failures, more.failures);
  append(events, more.events);
  append(links, more.links);
  append(remote_faults, more.remote_faults);
}

}  // namespace kninja

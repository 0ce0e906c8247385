#include "driver/exec/job.h"

namespace kninja {

std::string job_file(std::string_view job) { return cat(kWorkFolder, "/", job, ".job"); }

std::string result_file(std::string_view job) { return cat(kWorkFolder, "/", job, ".result"); }

std::string object_file(const Digest& digest) { return cat(kWorkFolder, "/", digest.hex(), ".o"); }

std::string inline_file(const Kernel& kernel) {
  return cat(kPrivateFolder, "/inline/", digest_of(kernel.text).short_hex(), "-", kernel.source);
}

std::string first_changed(const DeclaredFiles& files) {
  for (const auto& [path, stamp] : files) {
    if (stamp_of(path) != stamp) return path;
  }
  return "";
}

}  // namespace kninja

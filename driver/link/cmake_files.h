// kninja's work before and after CMake's link of a target. See rules/link/cmake_link.h.
#pragma once

#include "driver/job/job.h"

namespace kninja {

/// Writes what that link reads. It is run again only if `digest`, the flags or a file that they
/// name have changed.
Error write_cmake_files(const LinkJob& job, const Digest& digest);

/// Adds to CMake's `output` what a linker cannot: large constants, or a static library's members.
/// `job_file` was written by write_cmake_files().
Error finish_cmake_link(const std::string& job_file, const std::string& output);

}  // namespace kninja

// What a Ninja edge runs.
#pragma once

#include "driver/job/job.h"
#include "driver/schedule/outer_build.h"

namespace kninja {

inline constexpr std::string_view kCompilePrefix = "compile-";
inline constexpr std::string_view kLinkPrefix = "link-";

inline constexpr std::string_view kUploadJob = "upload";

/// Runs the job of this name in the build directory that is the working directory, and writes its
/// result, also if it failed. With `speak`, prints what it has to say; `kninja build` reads the
/// result instead. Returns whether it succeeded.
Expected<bool> run_job(const std::string& name, const OuterBuild& outer, bool speak);

}  // namespace kninja

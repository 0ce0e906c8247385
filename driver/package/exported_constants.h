// A library's constants in an exported tree: their bytes, and the text that embeds and finds them.
#pragma once

#include "driver/job/job.h"
#include "driver/package/staging.h"
#include "rules/package/cmake_lists.h"
#include "rules/package/kernel_script.h"

namespace kninja {

/// Writes the bytes to `staging`, and adds the objects and the side file to `library`.
Error export_constants(const LinkJob& job, const Staging& staging, ExportedLibrary& library,
                       TreeTexts& texts);

}  // namespace kninja

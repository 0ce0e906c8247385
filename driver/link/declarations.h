// What a library's generated header declares.
#pragma once

#include "driver/job/job.h"

namespace kninja {

/// If `linked` holds a shared library, whatever that does not export is left out.
std::string declarations(const LinkJob& job, const std::vector<const Record*>& members,
                         std::string_view linked);

}  // namespace kninja

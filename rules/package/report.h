// What `kninja inspect` prints.
#pragma once

#include "rules/package/fit.h"
#include "rules/package/index.h"

namespace kninja {

/// A lone library is an index with no files and no metadata.
std::string inspection_text(const PackageIndex& contents, const Fit& fit);
llvm::json::Value inspection_json(const PackageIndex& contents, const Fit& fit);

}  // namespace kninja

// A package's index: the first file of its archive, and the only word on what else may be there.
#pragma once

#include <map>

#include "rules/package/library_info.h"

namespace kninja {

inline constexpr std::string_view kIndexName = "kninja-package.json";
/// The last file, for sha256sum. It is what guards the index itself against damage.
inline constexpr std::string_view kSumsName = "kninja-package.sha256";
inline constexpr uint64_t kLargestIndex = uint64_t{128} << 20;

using Metadata = std::map<std::string, std::string>;

struct PackageIndex {
  struct File {
    std::string sha256;
    uint64_t size = 0;
    bool executable = false;

    bool operator==(const File&) const = default;
  };

  Metadata metadata;
  std::vector<LibraryInfo> libraries;
  std::map<std::string, File> files;  ///< By path.
};

/// A plain path that is not too long, and is not one of the package's own files.
bool is_package_path(const std::string& path);

/// From "KEY=VALUE" arguments.
Expected<Metadata> parse_metadata(const Strings& arguments);

llvm::json::Object index_json(const PackageIndex& index);
std::string index_text(const PackageIndex& index);
/// Every path in the result is relative, stays inside its folder, and is no other path's folder.
Expected<PackageIndex> parse_index(std::string_view text);

std::string sums_text(const PackageIndex& index, std::string_view index_sha256);

}  // namespace kninja

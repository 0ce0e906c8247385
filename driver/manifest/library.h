// One library of a manifest: its kernels multiplied out, and checked against each other.
#pragma once

#include <string>
#include <vector>

#include "driver/manifest/options.h"
#include "driver/manifest/reader.h"
#include "rules/spec/spec.h"

namespace kninja::manifest {

struct Library {
  LibrarySpec spec;
  std::vector<const Node*> link_nodes;  ///< Where each item of `spec.link` stands.
  const Node* name = nullptr;
};

/// `pair` is the library's name and body. `config` lies over its options.
Expected<Library> read_library(const Reader& reader, const Pair& pair, const std::string& build_dir,
                               const OptionLayer& config, OptionPool& pool, Budget& budget);

/// The nearest thing to `text` that is a library's name.
std::string as_library_name(std::string_view text);

}  // namespace kninja::manifest

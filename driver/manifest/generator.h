// The keys that only a generator's kernel has: params, signature and autoscheduler.
#pragma once

#include "driver/manifest/reader.h"
#include "rules/spec/variants.h"

namespace kninja::manifest {

/// Their texts may have `{NAME}` for a variant's value.
struct GeneratorKeys {
  struct Item {
    std::string name;  ///< Empty in a signature that is a list.
    std::string text;
    const Node* node;
  };

  std::vector<Item> params;
  std::vector<Item> signature;
};

Expected<GeneratorKeys> read_generator_keys(const Reader& reader, const Node& map,
                                            Language language, const VariantAxes& axes);

/// Sets the kernel's params and signature. A variant's value is a param of the same name, unless
/// one of the texts takes it in.
Error apply_generator_keys(const Reader& reader, const GeneratorKeys& keys, KernelSpec& kernel);

}  // namespace kninja::manifest

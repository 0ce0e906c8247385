// One item under `kernels`, checked on its own, before its glob and variants are multiplied out.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "driver/manifest/generator.h"
#include "driver/manifest/options.h"
#include "driver/manifest/reader.h"
#include "rules/spec/variants.h"

namespace kninja::manifest {

struct KernelItem {
  const Node* node = nullptr;         ///< The item's source, or the name of its inline code.
  const Node* name = nullptr;         ///< Null if it has none.
  const Node* symbol_node = nullptr;  ///< Its `symbol`, else its `entry`, else null.

  std::string source;  ///< As KernelSpec has it, or a pattern.
  bool is_glob = false;
  std::shared_ptr<const std::string> code;
  std::optional<Language> language;  ///< Only a glob may lack one.

  std::string entry;
  SymbolPattern symbol;
  VariantAxes axes;
  std::vector<size_t> combinations;  ///< Those that `where` keeps. Never empty.
  OptionLayer options;
  GeneratorKeys generator;
};

Expected<KernelItem> read_kernel_item(const Reader& reader, const Node& item, Budget& budget);

}  // namespace kninja::manifest

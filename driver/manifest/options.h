// The compile options, which may stand on a library or on one kernel.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>

#include "driver/manifest/reader.h"
#include "rules/spec/spec.h"

namespace kninja::manifest {

/// The options as one library or one kernel gives them.
struct OptionLayer {
  Strings include_dirs;
  std::map<std::string, Macro> defines;  ///< By name, without any parameter list.
  std::array<Strings, kLanguages.size()> flags;
  std::optional<Strings> isas;
  std::optional<std::vector<CudaArch>> cuda_archs;
  std::optional<Strings> hip_archs;
  std::optional<bool> batch;
  std::map<std::string, bool> switches;  ///< "openmp", and the packages.
};

/// `keys`, then the keys of the compile options.
Strings with_option_keys(Strings keys);

Expected<OptionLayer> read_options(const Reader& reader, const Node& map);
/// As a kernel's options lie over its library's.
OptionLayer laid_over(OptionLayer over, const OptionLayer& under);
Expected<Language> read_language(const Reader& reader, const Node& node);
/// The text that a macro gets from a scalar.
Expected<std::string> read_macro_value(const Reader& reader, const Node& node);

struct SharedOptions {
  std::shared_ptr<const CompileOptions> options;
  size_t defines_id = 0;  ///< Equal for equal defines.
};

/// Lays kernels' options over their library's, and hands out one object for equal results.
class OptionPool {
 public:
  void set_library(OptionLayer library);

  /// Defines named in `variant_names` are left out. Adds the size of what it makes to `bytes`.
  const SharedOptions& get(const OptionLayer& kernel, const Strings& variant_names,
                           Language language, size_t& bytes);

 private:
  OptionLayer library_;
  /// Spares a kernel the cost of its library's options when an earlier one asked for the same.
  std::unordered_map<std::string, SharedOptions> by_request_;
  std::unordered_map<std::string, SharedOptions> by_result_;
  std::unordered_map<std::string, size_t> defines_ids_;
};

}  // namespace kninja::manifest

// From the lists under `variants` to the combinations that get built, and their symbols.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "rules/spec/expression.h"
#include "rules/spec/spec.h"

namespace kninja {

inline constexpr size_t kMaxCombinations = 100'000;
inline constexpr size_t kMaxSymbolSize = 4096;

/// One macro and the values that it takes. There is at least one.
struct VariantAxis {
  std::string name;
  Strings values;
};

using VariantAxes = std::vector<VariantAxis>;

Strings axis_names(const VariantAxes& axes);

/// The size of the product, or kMaxCombinations + 1 if it is larger. No axes give 1.
size_t count_combinations(const VariantAxes& axes);

/// Combinations are numbered from 0 in the manifest's order: the last axis changes fastest.
std::vector<Macro> combination(const VariantAxes& axes, size_t index);

/// The numbers of the combinations for which `where` holds. It was parsed with axis_names(), and
/// the count is within the limit. Errors are SpanErrors in `where`.
Expected<std::vector<size_t>> select_combinations(const VariantAxes& axes, const Expression& where);

/// "DTYPE=half,TILE=64".
std::string variant_label(const std::vector<Macro>& variant);

/// Text with `{NAME}` where a variant's value goes: "gemm_{DTYPE}_{TILE}".
class SymbolPattern {
 public:
  /// Errors are SpanErrors in `text`.
  static Expected<SymbolPattern> parse(std::string_view text, const VariantAxes& axes);
  /// `entry`, then "_{NAME}" for each axis.
  static SymbolPattern standard(std::string_view entry, const VariantAxes& axes);

  /// In a value, '-' before a digit becomes 'm', and what else cannot be in an identifier '_'.
  /// Fails if the result is too long, or no identifier.
  Expected<std::string> symbol(const std::vector<Macro>& variant) const;

 private:
  Strings texts_ = {""};      ///< What stands before, between and after the values.
  std::vector<size_t> axes_;  ///< Whose value follows each text but the last.
};

}  // namespace kninja

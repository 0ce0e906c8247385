// A variant set's `when`.
#pragma once

#include "rules/spec/expression.h"
#include "rules/spec/spec.h"

namespace kninja {

class Guard {
 public:
  /// Empty text always holds. `sizes` are the names that it may use besides the variant's macros.
  /// Errors here and below are SpanErrors in `text`.
  static Expected<Guard> parse(const std::string& text, const KernelSpec& variant, Strings sizes);

  /// `shape` has every size that the text uses.
  Expected<bool> holds(const KernelSpec& variant, const Shape& shape) const;
  /// See guard_code(). v[i] is sizes[i].
  Expected<std::string> code(const KernelSpec& variant) const;

 private:
  Expression expression_;
  Strings sizes_;
};

Strings size_names(const Shape& shape);
/// "m=64,n=128".
std::string shape_label(const Shape& shape);

}  // namespace kninja

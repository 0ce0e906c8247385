#include "rules/spec/variants.h"

namespace kninja {
namespace {

void append_as_identifier(std::string& symbol, std::string_view value) {
  for (size_t i = 0; i < value.size(); ++i) {
    if (value[i] == '-' && i + 1 < value.size() && is_digit(value[i + 1])) {
      symbol += 'm';
    } else {
      symbol += is_word_char(value[i]) ? value[i] : '_';
    }
  }
}

}  // namespace

Strings axis_names(const VariantAxes& axes) {
  Strings names;
  for (const VariantAxis& axis : axes) names.push_back(axis.name);
  return names;
}

size_t count_combinations(const VariantAxes& axes) {
  size_t count = 1;
  for (const VariantAxis& axis : axes) {
    count = std::min(count * axis.values.size(), kMaxCombinations + 1);
  }
  return count;
}

std::vector<Macro> combination(const VariantAxes& axes, size_t index) {
  std::vector<Macro> variant(axes.size());
  for (size_t i = axes.size(); i-- > 0; index /= axes[i].values.size()) {
    variant[i] = {axes[i].name, axes[i].values[index % axes[i].values.size()]};
  }
  return variant;
}

Expected<std::vector<size_t>> select_combinations(const VariantAxes& axes,
                                                  const Expression& where) {
  std::vector<std::vector<Value>> values(axes.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    for (const std::string& text : axes[i].values) values[i].push_back(Value::from_spelling(text));
  }
  std::vector<size_t> selected;
  std::vector<Value> variables(axes.size());
  for (size_t index = 0, count = count_combinations(axes); index < count; ++index) {
    for (size_t i = axes.size(), rest = index; i-- > 0; rest /= values[i].size()) {
      variables[i] = values[i][rest % values[i].size()];
    }
    Expected<Value> result = evaluate(where, variables);
    if (!result) return with_values(result.takeError(), variant_label(combination(axes, index)));
    if (result->truthy()) selected.push_back(index);
  }
  return selected;
}

std::string variant_label(const std::vector<Macro>& variant) {
  std::string label;
  for (const Macro& macro : variant) {
    label.append(label.empty() ? "" : ",").append(macro.name).append("=").append(macro.value);
  }
  return label;
}

Expected<SymbolPattern> SymbolPattern::parse(std::string_view text, const VariantAxes& axes) {
  if (text.size() > kMaxSymbolSize) return span_error({0, text.size()}, "the symbol is too long");
  const Strings names = axis_names(axes);
  SymbolPattern pattern;
  for (size_t at = 0; at < text.size(); ++at) {
    if (is_word_char(text[at])) {
      pattern.texts_.back() += text[at];
      continue;
    }
    if (text[at] != '{') {
      return span_error({at, 1}, "this character cannot be in a symbol",
                        "use letters, digits, '_' and {NAME}");
    }
    const size_t close = text.find('}', at);
    if (close == std::string_view::npos) return span_error({at, 1}, "this '{' is never closed");
    const std::string_view name = text.substr(at + 1, close - at - 1);
    const auto axis = std::find(names.begin(), names.end(), name);
    if (axis == names.end()) {
      return span_error({at, close - at + 1}, cat("unknown variant ", in_quotes(name)),
                        names.empty() ? "this kernel has no 'variants'" : suggestion(name, names));
    }
    pattern.axes_.push_back(static_cast<size_t>(axis - names.begin()));
    pattern.texts_.emplace_back();
    at = close;
  }
  return pattern;
}

SymbolPattern SymbolPattern::standard(std::string_view entry, const VariantAxes& axes) {
  SymbolPattern pattern;
  pattern.texts_.back() = entry;
  for (size_t i = 0; i < axes.size(); ++i) {
    pattern.texts_.back() += '_';
    pattern.axes_.push_back(i);
    pattern.texts_.emplace_back();
  }
  return pattern;
}

Expected<std::string> SymbolPattern::symbol(const std::vector<Macro>& variant) const {
  std::string symbol = texts_[0];
  for (size_t i = 0; i < axes_.size() && symbol.size() <= kMaxSymbolSize; ++i) {
    append_as_identifier(symbol, variant[axes_[i]].value);
    symbol += texts_[i + 1];
  }
  if (symbol.size() > kMaxSymbolSize) {
    return usage_error(cat("the symbol is longer than ", counted(kMaxSymbolSize, "byte")));
  }
  if (!is_identifier(symbol)) {
    return usage_error(cat("the symbol ", in_quotes(symbol), " is not a C identifier"));
  }
  return symbol;
}

}  // namespace kninja

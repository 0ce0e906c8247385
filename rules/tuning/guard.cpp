#include "rules/tuning/guard.h"

#include "rules/spec/variants.h"
#include "rules/tuning/guard_code.h"

namespace kninja {
namespace {

std::vector<Value> macro_values(const KernelSpec& variant) {
  std::vector<Value> values;
  for (const Macro& macro : variant.variant) values.push_back(Value::from_spelling(macro.value));
  return values;
}

}  // namespace

Expected<Guard> Guard::parse(const std::string& text, const KernelSpec& variant, Strings sizes) {
  Strings names;
  for (const Macro& macro : variant.variant) names.push_back(macro.name);
  append(names, sizes);
  Guard guard;
  KNINJA_ASSIGN(guard.expression_, parse_expression(text.empty() ? "1" : text, names));
  guard.sizes_ = std::move(sizes);
  return guard;
}

Expected<bool> Guard::holds(const KernelSpec& variant, const Shape& shape) const {
  std::vector<Value> values = macro_values(variant);
  for (const std::string& name : sizes_) values.push_back({Value::Type::Integer, shape.at(name)});
  Expected<Value> result = evaluate(expression_, values);
  if (result) return result->truthy();
  return with_values(result.takeError(),
                     cat(variant_label(variant.variant), " and ", shape_label(shape)));
}

Expected<std::string> Guard::code(const KernelSpec& variant) const {
  Expected<std::string> code = guard_code(expression_, macro_values(variant));
  if (!code) return with_values(code.takeError(), variant_label(variant.variant));
  return code;
}

Strings size_names(const Shape& shape) {
  Strings names;
  for (const auto& [name, size] : shape) names.push_back(name);
  return names;
}

std::string shape_label(const Shape& shape) {
  Strings parts;
  for (const auto& [name, size] : shape) parts.push_back(cat(name, "=", std::to_string(size)));
  return join(parts, ",");
}

}  // namespace kninja

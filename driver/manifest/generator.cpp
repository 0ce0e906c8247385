#include "driver/manifest/generator.h"

#include <map>
#include <set>

#include "driver/manifest/options.h"
#include "rules/generate/generator.h"
#include "toolchains/generators/generator.h"

namespace kninja::manifest {
namespace {

using Item = GeneratorKeys::Item;

Error check_names(const Reader& reader, const Item& item, const Strings& names) {
  for (size_t open = 0; (open = item.text.find('{', open)) != std::string::npos; ++open) {
    const size_t close = item.text.find_first_of("{}", open + 1);
    const std::string name = item.text.substr(open + 1, close - open - 1);
    if (!is_identifier(name) || std::ranges::count(names, name) > 0) continue;
    return reader.error(*item.node, cat("unknown variant ", in_quotes(name)),
                        names.empty() ? "this kernel has no 'variants'" : suggestion(name, names));
  }
  return Error::success();
}

Expected<std::vector<Item>> read_map(const Reader& reader, const Node& node,
                                     std::string_view what) {
  KNINJA_TRY(reader.expect(node, Node::Kind::Map, what));
  if (node.pairs.size() > kMaxVariantMacros)
    return reader.error(node,
                        cat(what, " passes the limit of ", counted(kMaxVariantMacros, "name")));
  std::vector<Item> items;
  for (const Pair& pair : node.pairs) {
    if (!is_identifier(replace_all(pair.key->text, ".", "_")))
      return reader.error(*pair.key,
                          cat(in_quotes(pair.key->text), " cannot be a parameter's name"));
    KNINJA_ASSIGN(std::string text, read_macro_value(reader, *pair.value));
    items.push_back({pair.key->text, std::move(text), pair.value});
  }
  return items;
}

Expected<std::vector<Item>> read_signature(const Reader& reader, const Node& node) {
  if (node.kind == Node::Kind::Map) return read_map(reader, node, "'signature'");
  KNINJA_ASSIGN(const auto nodes, reader.scalars(&node, "'signature'"));
  std::vector<Item> items;
  for (const Node* part : nodes) {
    for (const std::string_view type : split(part->text, ", \t\n"))
      items.push_back({"", std::string(type), part});
  }
  if (items.size() <= kMaxVariantMacros) return items;
  return reader.error(node,
                      cat("'signature' passes the limit of ", counted(kMaxVariantMacros, "type")));
}

/// In one pass, so that a value which holds braces stays as it is.
std::string filled(std::string_view text, const std::vector<Macro>& variant,
                   std::set<std::string>& used) {
  std::string result;
  for (size_t open = 0;
       (open = text.find('{')) != std::string_view::npos && result.size() <= kMaxSymbolSize;) {
    const std::string_view name =
        text.substr(open + 1, text.find_first_of("{}", open + 1) - open - 1);
    const auto macro = std::ranges::find(variant, name, &Macro::name);
    const bool is_name =
        macro != variant.end() && text.substr(open + 1 + name.size()).starts_with('}');
    if (is_name) used.insert(macro->name);
    result += cat(text.substr(0, open), is_name ? macro->value : "{");
    text.remove_prefix(open + (is_name ? name.size() + 2 : 1));
  }
  return result.append(text);
}

}  // namespace

Expected<GeneratorKeys> read_generator_keys(const Reader& reader, const Node& map,
                                            Language language, const VariantAxes& axes) {
  const GeneratorRules& rules = generator_rules(language);
  const Node* params = map.find("params");
  if (params != nullptr && !is_generator(language)) {
    Strings titles;
    for (const Language other : kGenerators) titles.emplace_back(generator_package(other).title);
    sort_unique(titles);
    return reader.error(*params, cat("'params' is for ", join(titles, " and "), " kernels"),
                        "other kernels take 'defines'");
  }
  for (const Language other : kGenerators) {
    for (const std::string_view key : generator_rules(other).keys) {
      if (const Node* node = map.find(key); node != nullptr && !is_one_of(key, rules.keys))
        return reader.error(
            *node, cat("'", key, "' is for a kernel with 'language: ", language_name(other), "'"));
    }
  }
  if (is_generator(language) && map.find("entry") == nullptr)
    return reader.error(map, cat("a ", language_name(language), " kernel needs an 'entry'"),
                        rules.entry_hint);
  if (const Node* defines = map.find("defines"); defines != nullptr && is_python(language))
    return reader.error(*defines, "Python has no macros",
                        "give constants under 'params' or 'variants'");

  GeneratorKeys keys;
  if (params != nullptr) {
    KNINJA_ASSIGN(keys.params, read_map(reader, *params, "'params'"));
  }
  if (const Node* autoscheduler = map.find("autoscheduler")) {
    KNINJA_ASSIGN(std::string name, reader.text(*autoscheduler, "'autoscheduler'"));
    keys.params.push_back({"autoscheduler", std::move(name), autoscheduler});
  }
  if (const Node* signature = map.find("signature")) {
    KNINJA_ASSIGN(keys.signature, read_signature(reader, *signature));
  }
  const Strings names = axis_names(axes);
  for (const std::vector<Item>* items : {&keys.params, &keys.signature}) {
    for (const Item& item : *items) KNINJA_TRY(check_names(reader, item, names));
  }
  return keys;
}

Error apply_generator_keys(const Reader& reader, const GeneratorKeys& keys, KernelSpec& kernel) {
  std::set<std::string> used;
  std::map<std::string, std::string> params;
  for (const Item& item : keys.params) {
    if (const std::string& value = params[item.name] = filled(item.text, kernel.variant, used);
        value.size() > kMaxSymbolSize)
      return reader.error(*item.node,
                          cat("this value passes the limit of ", counted(kMaxSymbolSize, "byte")));
  }
  for (const Item& item : keys.signature) {
    const std::string type = filled(item.text, kernel.variant, used);
    KNINJA_TRY(reader.locate(*item.node, generator_rules(kernel.language).check_type(type)));
    kernel.signature.push_back(item.name.empty() ? type : cat(item.name, "=", type));
  }
  for (const Macro& macro : kernel.variant) {
    if (!used.contains(macro.name)) params[macro.name] = macro.value;
  }
  for (auto& [name, value] : params) {
    if (name != "autoscheduler" || value != "none")
      kernel.params.push_back({name, std::move(value)});
  }
  return Error::success();
}

}  // namespace kninja::manifest

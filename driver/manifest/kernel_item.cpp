#include "driver/manifest/kernel_item.h"

#include <unordered_set>

#include "driver/manifest/glob.h"
#include "driver/manifest/paths.h"

namespace kninja::manifest {
namespace {

Error check_name(const Reader& reader, const Node& node) {
  KNINJA_ASSIGN(const std::string name, reader.text(node, "'name'"));
  const auto is_bad = [](char c) { return c == '/' || static_cast<unsigned char>(c) < ' '; };
  if (name.size() > kMaxNameSize || name == "." || name == ".." ||
      std::ranges::any_of(name, is_bad)) {
    return reader.error(
        node,
        cat("a kernel's name must be usable as a file name, and ", in_quotes(name), " is not"),
        cat("use at most ", counted(kMaxNameSize, "byte"), ", on one line, without '/'"));
  }
  return Error::success();
}

Error read_source(const Reader& reader, const Node& node, KernelItem& kernel) {
  KNINJA_ASSIGN(const std::string path, reader.text(node, "a kernel's source"));
  if (is_exclusion(reader, node))
    return reader.error(node, "an exclusion cannot be a 'source'",
                        "make it an item of 'kernels' by itself");
  kernel.node = &node;
  kernel.source = relative_to_root(reader.root(), path);
  kernel.is_glob = is_glob(kernel.source) && !is_file(join_path(reader.root(), kernel.source));
  if (kernel.is_glob) {
    if (kernel.name == nullptr) return Error::success();
    return reader.error(*kernel.name, "a glob cannot have a 'name'",
                        "each file that it matches is named by its path");
  }
  if (reader.needs_files())
    KNINJA_TRY(reader.locate(node, check_file(reader.root(), kernel.source, "source file")));
  if (!kernel.language) {
    KNINJA_ASSIGN(kernel.language, reader.locate(node, source_language(kernel.source)));
  }
  kernel.source = project_path(reader.roots(), kernel.source);
  return Error::success();
}

Error read_origin(const Reader& reader, const Node& map, KernelItem& kernel) {
  kernel.name = map.find("name");
  if (kernel.name != nullptr) KNINJA_TRY(check_name(reader, *kernel.name));
  if (const Node* language = map.find("language")) {
    KNINJA_ASSIGN(kernel.language, read_language(reader, *language));
  }
  const Node* source = map.find("source");
  const Node* code = map.find("code");
  if (source != nullptr && code != nullptr) {
    return reader.error(*code, "a kernel has 'source' or 'code', not both");
  }
  if (source != nullptr) return read_source(reader, *source, kernel);
  if (code == nullptr) return reader.error(map, "a kernel needs 'source' or 'code'");

  KNINJA_TRY(reader.expect(*code, Node::Kind::Scalar, "'code'"));
  if (kernel.name == nullptr) {
    return reader.error(map, "a kernel with inline code needs a 'name'",
                        "progress lines and compiler messages call it by that name");
  }
  kernel.node = kernel.name;
  kernel.code = std::make_shared<const std::string>(code->text);
  kernel.language = kernel.language.value_or(Language::Cpp);
  kernel.source = cat(kernel.name->text, language_suffix(*kernel.language));
  return Error::success();
}

Expected<VariantAxis> read_axis(const Reader& reader, const Pair& pair) {
  VariantAxis axis;
  KNINJA_ASSIGN(axis.name, reader.identifier(*pair.key, "a variant's name"));
  std::unordered_set<std::string> seen;
  for (const Node* item : as_list(pair.value)) {
    KNINJA_ASSIGN(std::string value, read_macro_value(reader, *item));
    if (!seen.insert(value).second) {
      return reader.error(*item, cat(axis.name, " has the value ", in_quotes(value), " twice"));
    }
    axis.values.push_back(std::move(value));
  }
  if (axis.values.empty()) {
    return reader.error(*pair.key, cat("the variant ", in_quotes(axis.name), " has no values"));
  }
  return axis;
}

Expected<VariantAxes> read_axes(const Reader& reader, const Node& node) {
  KNINJA_TRY(reader.expect(node, Node::Kind::Map, "'variants'"));
  if (node.pairs.size() > kMaxVariantMacros) {
    return reader.error(
        node, cat("these variants pass the limit of ", counted(kMaxVariantMacros, "macro")));
  }
  VariantAxes axes;
  for (const Pair& pair : node.pairs) {
    KNINJA_ASSIGN(axes.emplace_back(), read_axis(reader, pair));
  }
  if (count_combinations(axes) > kMaxCombinations) {
    return reader.error(
        node, cat("these variants pass the limit of ", counted(kMaxCombinations, "combination")),
        "the limit applies before 'where'; split the kernel into items with shorter lists");
  }
  return axes;
}

Expected<std::vector<size_t>> read_where(const Reader& reader, const Node& node,
                                         const VariantAxes& axes, Budget& budget) {
  KNINJA_ASSIGN(const std::string text, reader.text(node, "'where'"));
  const size_t count = count_combinations(axes);
  KNINJA_TRY(reader.charge_steps(node, count * (text.size() + axes.size()), budget));
  KNINJA_ASSIGN(const Expression where,
                reader.locate(node, parse_expression(text, axis_names(axes))));
  KNINJA_ASSIGN(auto selected, reader.locate(node, select_combinations(axes, where)));
  if (selected.empty()) {
    return reader.error(node, cat("'where' keeps none of ", counted(count, "combination")),
                        "loosen it, or remove the kernel");
  }
  return selected;
}

Error read_symbol(const Reader& reader, const Node& map, KernelItem& kernel) {
  const Node* entry = map.find("entry");
  const Node* symbol = map.find("symbol");
  if (entry == nullptr) {
    if (symbol == nullptr) return Error::success();
    return reader.error(*symbol, "'symbol' needs an 'entry'",
                        "add 'entry' with the name of the extern \"C\" function in the source");
  }
  KNINJA_ASSIGN(kernel.entry, reader.identifier(*entry, "'entry'"));
  kernel.symbol_node = symbol != nullptr ? symbol : entry;
  if (symbol == nullptr) {
    kernel.symbol = SymbolPattern::standard(kernel.entry, kernel.axes);
    return Error::success();
  }
  KNINJA_ASSIGN(const std::string text, reader.text(*symbol, "'symbol'"));
  KNINJA_ASSIGN(kernel.symbol, reader.locate(*symbol, SymbolPattern::parse(text, kernel.axes)));
  return Error::success();
}

}  // namespace

Expected<KernelItem> read_kernel_item(const Reader& reader, const Node& item, Budget& budget) {
  KernelItem kernel;
  kernel.combinations = {0};
  if (item.kind != Node::Kind::Map) {
    KNINJA_TRY(read_source(reader, item, kernel));
    return kernel;
  }
  static const Strings kKeys = with_option_keys(
      {"source", "name", "language", "code", "entry", "symbol", "variants", "where", "when", "tune",
       "dispatch", "link", "params", "signature", "autoscheduler"});
  KNINJA_TRY(reader.expect_keys(item, kKeys, "a kernel"));
  KNINJA_TRY(read_origin(reader, item, kernel));
  if (const Node* variants = item.find("variants")) {
    KNINJA_ASSIGN(kernel.axes, read_axes(reader, *variants));
  }
  if (const Node* where = item.find("where")) {
    KNINJA_ASSIGN(kernel.combinations, read_where(reader, *where, kernel.axes, budget));
  } else {
    kernel.combinations = all_indices(count_combinations(kernel.axes));
  }
  KNINJA_TRY(read_symbol(reader, item, kernel));
  KNINJA_ASSIGN(kernel.options, read_options(reader, item));
  if (kernel.language && kernel.source.ends_with(".py")) {
    if (const auto python = language_from_name(cat(language_name(*kernel.language), "-python")))
      kernel.language = python;
  }
  KNINJA_ASSIGN(
      kernel.generator,
      read_generator_keys(reader, item, kernel.language.value_or(Language::Cpp), kernel.axes));
  return kernel;
}

}  // namespace kninja::manifest

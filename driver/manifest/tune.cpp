#include "driver/manifest/tune.h"

#include <charconv>
#include <cmath>
#include <set>

#include "driver/manifest/paths.h"
#include "rules/tuning/guard.h"

namespace kninja::manifest {
namespace {

Expected<KernelSpec> read_harness(const Reader& reader, const Node& node, OptionPool& pool,
                                  Budget& budget) {
  Node named = node;
  const Node key{Node::Kind::Scalar, node.span, "name"};
  const Node name{Node::Kind::Scalar, node.span, "harness"};
  if (node.kind == Node::Kind::Map) {
    static const Strings kKeys = with_option_keys({"source", "language", "code"});
    KNINJA_TRY(reader.expect_keys(node, kKeys, "'harness'"));
    if (node.find("code") != nullptr) named.pairs.push_back({&key, &name});
  }
  KNINJA_ASSIGN(KernelItem kernel_item, read_kernel_item(reader, named, budget));
  if (kernel_item.is_glob || is_generator(*kernel_item.language))
    return reader.error(node, "a harness is one C, C++, CUDA or HIP source");
  kernel_item.options.batch = false;
  CompileOptions options =
      *pool.get(kernel_item.options, {}, *kernel_item.language, budget.spec_bytes).options;
  // Each build of a list would have state of its own.
  if (options.isas.size() > 1) options.isas.clear();
  return KernelSpec{.name = kernel_item.source,
                    .language = *kernel_item.language,
                    .source = kernel_item.source,
                    .code = kernel_item.code,
                    .options = std::make_shared<const CompileOptions>(std::move(options)),
                    .is_support = true};
}

Expected<Shape> read_shape(const Reader& reader, const Node& node, const Strings& macros) {
  KNINJA_TRY(reader.expect(node, Node::Kind::Map, "a shape"));
  if (node.pairs.empty() || node.pairs.size() > kMaxSizes)
    return reader.error(node, cat("a shape has from 1 to ", counted(kMaxSizes, "size")),
                        "write it like {m: 64, n: 128}");
  Shape shape;
  for (const Pair& pair : node.pairs) {
    KNINJA_ASSIGN(const std::string name, reader.identifier(*pair.key, "a size's name"));
    if (std::ranges::count(macros, name) > 0)
      return reader.error(*pair.key, cat(in_quotes(name), " is both a size and a variant"));
    KNINJA_ASSIGN(const std::string text, reader.text(*pair.value, "a size"));
    // Spreadsheets and scripts write 64.0 and 1e3.
    double real = 0.5;
    const bool is_real = std::from_chars(text.data(), text.data() + text.size(), real).ptr ==
                         text.data() + text.size();
    const Value value = Value::from_spelling(text);
    if (is_real && std::abs(real) < 0x1p53 && real == std::floor(real)) {
      shape[name] = static_cast<int64_t>(real);
    } else if (value.type == Value::Type::Integer) {
      shape[name] = value.integer;
    } else {
      return reader.error(*pair.value,
                          cat("a size is a whole number, and ", in_quotes(text), " is not"));
    }
  }
  return shape;
}

Expected<std::vector<TunedShape>> read_shapes(const Reader& reader, const Node& list,
                                              const Strings& macros, size_t count) {
  const std::vector<const Node*> items = as_list(&list);
  if (items.empty())
    return reader.error(list, "'shapes' is empty", "write it like [{m: 64, n: 128}]");
  if (items.size() > kMaxShapes || items.size() * count > kMaxTrials) {
    return reader.error(
        list, cat("these shapes pass the limit of ", counted(kMaxShapes, "shape"), ", or of ",
                  std::to_string(kMaxTrials), " shapes times variants"));
  }
  std::vector<TunedShape> shapes;
  std::set<Shape> seen;
  for (const Node* item : items) {
    KNINJA_ASSIGN(Shape shape, read_shape(reader, *item, macros));
    if (!shapes.empty() && size_names(shape) != size_names(shapes[0].shape))
      return reader.error(*item, cat("every shape has the sizes of the first: ",
                                     join(size_names(shapes[0].shape), ", ")));
    if (seen.insert(shape).second) shapes.push_back({std::move(shape)});
  }
  return shapes;
}

Error read_amount(const Reader& reader, const Node* node, double TunedShape::*amount,
                  std::vector<TunedShape>& shapes, Budget& budget) {
  if (node == nullptr) return Error::success();
  KNINJA_ASSIGN(const std::string text, reader.text(*node, "an expression"));
  KNINJA_TRY(reader.charge_steps(*node, text.size() * shapes.size(), budget));
  KNINJA_ASSIGN(const Expression expression,
                reader.locate(*node, parse_expression(text, size_names(shapes[0].shape))));
  for (TunedShape& shape : shapes) {
    std::vector<Value> sizes;
    for (const auto& [name, size] : shape.shape) sizes.push_back({Value::Type::Integer, size});
    KNINJA_ASSIGN(const Value value, reader.locate(*node, evaluate(expression, sizes)));
    if (value.type != Value::Type::Integer || value.integer < 0)
      return reader.error(*node, cat("this is no count for the shape ", shape_label(shape.shape)));
    shape.*amount = static_cast<double>(value.integer);
  }
  return Error::success();
}

Error read_positive(const Reader& reader, const Node& map, const char* key, double& number) {
  KNINJA_ASSIGN(const std::string text, reader.text_or_empty(map, key));
  if (text.empty()) return Error::success();
  const char* last = text.data() + text.size();
  if (std::from_chars(text.data() + (text[0] == '+' ? 1 : 0), last, number).ptr == last &&
      number > 0 && number < 1e9)
    return Error::success();
  return reader.error(*map.find(key),
                      cat("'", key, "' is a number above 0, and ", in_quotes(text), " is not"));
}

}  // namespace

Expected<TuneSpec> read_tune(const Reader& reader, const Node& node, const VariantAxes& axes,
                             size_t count, OptionPool& pool, Budget& budget) {
  KNINJA_TRY(reader.expect_keys(node,
                                {"harness", "shapes", "flops", "bytes", "search", "precision",
                                 "tag", "results", "tolerance", "time_limit"},
                                "'tune'"));
  for (const char* key : {"harness", "shapes"}) {
    if (node.find(key) == nullptr) return reader.error(node, cat("'tune' needs '", key, "'"));
  }
  TuneSpec tune;
  KNINJA_ASSIGN(tune.harness, read_harness(reader, *node.find("harness"), pool, budget));
  KNINJA_ASSIGN(tune.shapes, read_shapes(reader, *node.find("shapes"), axis_names(axes), count));
  KNINJA_TRY(read_amount(reader, node.find("flops"), &TunedShape::flops, tune.shapes, budget));
  KNINJA_TRY(read_amount(reader, node.find("bytes"), &TunedShape::bytes, tune.shapes, budget));
  KNINJA_TRY(reader.choose(node, "search", {"exhaustive", "descent"}, tune.search));
  KNINJA_ASSIGN(tune.precision, reader.text_or_empty(node, "precision"));
  KNINJA_ASSIGN(tune.tag, reader.text_or_empty(node, "tag"));
  KNINJA_ASSIGN(const std::string results, reader.text_or_empty(node, "results"));
  if (!results.empty()) tune.results = project_path(reader.roots(), results);
  KNINJA_TRY(read_positive(reader, node, "tolerance", tune.tolerance));
  KNINJA_TRY(read_positive(reader, node, "time_limit", tune.time_limit));
  return tune;
}

}  // namespace kninja::manifest

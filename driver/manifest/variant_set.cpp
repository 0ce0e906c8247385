#include "driver/manifest/variant_set.h"

#include "driver/base/files.h"
#include "driver/manifest/tune.h"
#include "rules/tuning/entry_point.h"
#include "rules/tuning/guard.h"

namespace kninja::manifest {
namespace {

Expected<size_t> read_fallback(const Reader& reader, const Node& node, const VariantAxes& axes,
                               const KernelSpec* variants, size_t count) {
  KNINJA_TRY(reader.expect_keys(node, axis_names(axes), "'fallback'"));
  std::vector<Macro> wanted;
  for (const Pair& pair : node.pairs) {
    KNINJA_ASSIGN(std::string value, read_macro_value(reader, *pair.value));
    wanted.push_back({pair.key->text, std::move(value)});
  }
  for (size_t i = 0; i < count; ++i) {
    const auto has = [&](const Macro& macro) {
      return Value::from_spelling(macro.value) ==
             Value::from_spelling(
                 std::ranges::find(variants[i].variant, macro.name, &Macro::name)->value);
    };
    if (std::ranges::all_of(wanted, has)) return i;
  }
  return reader.error(node, cat("no variant has ", variant_label(wanted)),
                      "the fallback is one of the variants that 'where' keeps");
}

Error read_dispatch(const Reader& reader, const Node& node, const VariantAxes& axes,
                    const KernelSpec* variants, VariantSet& set) {
  KNINJA_TRY(reader.expect_keys(node, {"fallback", "symbol", "keep", "device", "prototype"},
                                "'dispatch'"));
  DispatchSpec& dispatch = set.dispatch.emplace();
  const Node* fallback = node.find("fallback");
  if (fallback == nullptr) {
    return reader.error(node, "'dispatch' needs a 'fallback'",
                        cat("name a variant that is right for every shape: fallback: {",
                            axes[0].name, ": ", axes[0].values[0], "}"));
  }
  KNINJA_ASSIGN(dispatch.fallback, read_fallback(reader, *fallback, axes, variants, set.count));
  if (const Node* symbol = node.find("symbol")) {
    KNINJA_ASSIGN(set.name, reader.identifier(*symbol, "'symbol'"));
  }
  KNINJA_TRY(reader.choose(node, "keep", {"winners", "all"}, dispatch.keep_all));
  KNINJA_ASSIGN(dispatch.device, reader.text_or_empty(node, "device"));
  KNINJA_ASSIGN(dispatch.prototype, reader.text_or_empty(node, "prototype"));
  return Error::success();
}

/// Finds now, with their place in the manifest, the faults that planning and tuning would meet.
Error check_sizes(const Reader& reader, const Node& item, const VariantSet& set,
                  const KernelSpec* variants, Budget& budget) {
  const Strings tuned = set.tune ? size_names(set.tune->shapes[0].shape) : Strings();
  Strings sizes = tuned;
  if (set.dispatch) {
    const KernelSpec& fallback = variants[set.dispatch->fallback];
    const std::string text =
        fallback.code ? *fallback.code
                      : read_if_present(join_path(reader.root(), fallback.source)).value_or("");
    KNINJA_ASSIGN(const Signature signature,
                  reader.locate(*item.find("dispatch"), dispatch_signature(set, fallback, text)));
    const Strings parameters = integer_parameters(signature);
    for (const std::string& name : tuned) {
      if (std::ranges::count(parameters, name) > 0) continue;
      return reader.error(*item.find("tune")->find("shapes"),
                          cat("'dispatch' cannot see the size ", in_quotes(name),
                              ", which is no integer parameter of ", fallback.entry),
                          parameters.empty() ? "" : suggestion(name, parameters));
    }
    if (!set.tune) sizes = parameters;
  }
  const Node* when = item.find("when");
  if (when == nullptr) return Error::success();
  const std::vector<TunedShape> shapes = set.tune ? set.tune->shapes : std::vector<TunedShape>();
  // Writing a guard as C costs about as much as evaluating it ten times.
  KNINJA_TRY(reader.charge_steps(
      *when, set.count * (shapes.size() + 10) * (set.when.size() + set.values.size()), budget));
  KNINJA_ASSIGN(const Guard guard,
                reader.locate(*when, Guard::parse(set.when, variants[0], sizes)));
  for (size_t i = 0; i < set.count; ++i) {
    if (set.dispatch) KNINJA_TRY(reader.locate(*when, guard.code(variants[i])).takeError());
    for (const TunedShape& shape : shapes)
      KNINJA_TRY(reader.locate(*when, guard.holds(variants[i], shape.shape)).takeError());
  }
  return Error::success();
}

}  // namespace

bool has_variant_set(const Node& item) {
  return item.find("when") != nullptr || item.find("tune") != nullptr ||
         item.find("dispatch") != nullptr;
}

Expected<VariantSet> read_variant_set(const Reader& reader, const Node& item,
                                      const KernelItem& kernel_item, const LibrarySpec& library,
                                      size_t first, OptionPool& pool, Budget& budget) {
  const Node* tune = item.find("tune");
  const Node* dispatch = item.find("dispatch");
  const Node* when = item.find("when");
  if (tune == nullptr && dispatch == nullptr) {
    return reader.error(*when, "'when' needs 'dispatch' or 'tune'",
                        "to leave variants out of the build, write 'where'");
  }
  const Node& place = tune != nullptr ? *tune : *dispatch;
  const char* key = tune != nullptr ? "'tune'" : "'dispatch'";
  if (kernel_item.is_glob || kernel_item.entry.empty() || kernel_item.axes.empty())
    return reader.error(place,
                        cat(key, " needs a kernel with one source, an 'entry' and 'variants'"));
  if (is_device_only(library.kind))
    return reader.error(
        place, cat(key, " needs host code, which a ", kind_name(library.kind), " library lacks"));

  VariantSet set{kernel_item.entry, first, library.kernels.size() - first};
  const KernelSpec* variants = &library.kernels[first];
  for (const VariantAxis& axis : kernel_item.axes) set.values.push_back(axis.values);
  KNINJA_ASSIGN(set.when, reader.text_or_empty(item, "when"));
  if (tune != nullptr) {
    KNINJA_ASSIGN(set.tune, read_tune(reader, *tune, kernel_item.axes, set.count, pool, budget));
  }
  if (dispatch != nullptr)
    KNINJA_TRY(read_dispatch(reader, *dispatch, kernel_item.axes, variants, set));
  if (reader.needs_files()) KNINJA_TRY(check_sizes(reader, item, set, variants, budget));
  return set;
}

}  // namespace kninja::manifest

#include "rules/tuning/entry_point.h"

#include <set>

#include "rules/embedded/embedded.h"
#include "rules/spec/variants.h"
#include "rules/tuning/guard.h"
#include "rules/tuning/guard_code.h"
#include "toolchains/flags/choices.h"

namespace kninja {
namespace {

std::string list_or_void(const Strings& parameters) {
  return parameters.empty() ? "void" : join(parameters, ", ");
}

/// Writes kninja_choose(), which gives a variant's number, and the guards that it calls.
class Chooser {
 public:
  Chooser(const KernelSpec* variants, const Guard& guard, Strings sizes, std::vector<bool>& used)
      : variants_(variants), guard_(guard), sizes_(std::move(sizes)), used_(used) {}

  Expected<std::string> write(const Selection& selection, size_t fallback) {
    std::string exact;
    std::string nearest;
    for (const Selection::Winner& winner : selection.winners) {
      Strings equal;
      Strings apart;
      for (const auto& [name, size] : winner.shape) {
        const std::string value =
            cat("v[", std::to_string(std::ranges::find(sizes_, name) - sizes_.begin()), "]");
        equal.push_back(cat(value, " == ", integer_code(size)));
        apart.push_back(cat("kninja_apart(", value, ", ", integer_code(size), ")"));
      }
      exact += cat("  if (", join(equal, " && "), ") return ", number(winner.variant), ";\n");
      if (!winner.serves_others) continue;
      KNINJA_ASSIGN(const std::string holds, condition(winner.variant));
      nearest +=
          cat("  distance = ", join(apart, " * "), ";\n  if ((choice < 0 || distance < least) && ",
              holds, ") least = distance, choice = ", number(winner.variant), ";\n");
    }
    if (!nearest.empty())
      nearest = cat("  double distance, least = 0;\n  int choice = -1;\n", nearest,
                    "  if (choice >= 0) return choice;\n");
    std::string guarded;
    std::set<std::string> tried;
    for (const size_t variant : selection.guarded) {
      KNINJA_ASSIGN(const std::string holds, condition(variant));
      // An earlier variant with the same guard would always win.
      if (tried.insert(holds).second)
        guarded += cat("  if (", holds, ") return ", number(variant), ";\n");
    }
    return cat(functions_, "static inline int kninja_choose(const int64_t* v) {\n", exact, nearest,
               guarded, "  return ", number(fallback), ";\n}\n");
  }

 private:
  std::string number(size_t variant) {
    used_[variant] = true;
    return std::to_string(variant);
  }

  Expected<std::string> condition(size_t variant) {
    KNINJA_ASSIGN(const std::string body, guard_.code(variants_[variant]));
    const auto [named, is_new] =
        guards_.emplace(body, cat("kninja_guard_", std::to_string(guards_.size())));
    if (is_new)
      functions_ += cat("static int ", named->second, "(const int64_t* v) {\n", body, "}\n\n");
    return named->second + "(v) > 0";
  }

  const KernelSpec* variants_;
  const Guard& guard_;
  Strings sizes_;
  std::vector<bool>& used_;
  std::map<std::string, std::string> guards_;  ///< Names, by body.
  std::string functions_;
};

}  // namespace

Expected<Signature> dispatch_signature(const VariantSet& set, const KernelSpec& variant,
                                       const std::string& text) {
  const std::string& prototype = set.dispatch->prototype;
  Kernel kernel = kernel_of(variant);
  kernel.text = prototype.empty() ? text : prototype.substr(0, prototype.find(';')) + " {}";
  if (!is_generator(variant.language) || !prototype.empty()) {
    if (std::optional<Signature> signature = entry_signature(kernel)) return std::move(*signature);
  }
  return usage_error(cat("cannot tell the signature of '", variant.entry, "' from ",
                         prototype.empty() ? "its source" : "'prototype'",
                         "\ngive 'dispatch' a 'prototype' of numbers and pointers, such as 'void ",
                         variant.entry, "(float* x, int n)'"));
}

Strings integer_parameters(const Signature& signature) {
  Strings names;
  for (const Signature::Parameter& parameter : signature.parameters) {
    if (parameter.is_integer() && !parameter.name.empty()) names.push_back(parameter.name);
  }
  return names;
}

Expected<KernelSpec> entry_point(const LibrarySpec& library, const VariantSet& set,
                                 const Selection& selection, const std::string& text,
                                 std::vector<bool>& used) {
  const KernelSpec* variants = &library.kernels[set.first];
  const KernelSpec& fallback = variants[set.dispatch->fallback];
  KNINJA_ASSIGN(const Signature signature, dispatch_signature(set, fallback, text));
  const Strings sizes = integer_parameters(signature);
  KNINJA_ASSIGN(const Guard guard, Guard::parse(set.when, fallback, sizes));
  used.assign(set.count, false);
  KNINJA_ASSIGN(const std::string chooser,
                Chooser(variants, guard, sizes, used).write(selection, set.dispatch->fallback));

  Strings types;
  Strings parameters;
  Strings arguments;
  Strings size_parameters;
  std::string values;
  for (const Signature::Parameter& parameter : signature.parameters) {
    types.push_back(parameter.type);
    arguments.push_back(parameter.name.empty() ? cat("kninja_", std::to_string(arguments.size()))
                                               : parameter.name);
    parameters.push_back(cat(parameter.type, " ", arguments.back()));
    if (std::ranges::count(sizes, parameter.name) == 0) continue;
    size_parameters.push_back(parameters.back());
    values += cat("(int64_t)", parameter.name, ", ");
  }
  std::string declarations;
  std::string calls;
  std::string labels;
  for (size_t i = 0; i < set.count; ++i) {
    if (!used[i]) continue;
    KNINJA_ASSIGN(const Signature own, dispatch_signature(set, variants[i], text));
    if (own != signature) {
      return usage_error(
          cat(variants[i].name, " and ", fallback.name, " have different signatures\n",
              "list the source once for each, with its own 'symbol' under 'dispatch'"));
    }
    const std::string label =
        i == set.dispatch->fallback ? "    default: " : cat("    case ", std::to_string(i), ": ");
    const std::string call = cat(variants[i].symbol, "(", join(arguments, ", "), ");");
    declarations +=
        cat(signature.result, " ", variants[i].symbol, "(", list_or_void(types), ");\n");
    calls += cat(label, signature.result == "void" ? call + " return;" : "return " + call, "\n");
    labels += cat(label, "return ", c_quote(variant_label(variants[i].variant)), ";\n");
  }
  const std::string choice = cat(") {\n  const int64_t kninja_shape[] = {", values,
                                 "0};\n  switch (kninja_choose(kninja_shape)) {\n");
  const bool is_host = fallback.language == Language::C || fallback.language == Language::Cpp;
  CompileOptions options{
      .flags = is_host ? tool_choosing_flags(fallback.options->flags) : Strings(), .batch = false};
  append(options.flags, {"-O2", "-fno-lto", "-w"});
  const Language language = fallback.language == Language::C || is_generator(fallback.language)
                                ? Language::C
                                : Language::Cpp;
  const bool is_cpp = language == Language::Cpp;
  return KernelSpec{
      .name = "the entry point " + set.name,
      .language = language,
      .source = cat(set.name, ".dispatch", language_suffix(language)),
      .code = std::make_shared<const std::string>(
          cat(embedded_text("guards.c"), "\n", chooser, is_cpp ? "\nextern \"C\" {\n" : "\n",
              declarations, "\n", signature.result, " ", set.name, "(", list_or_void(parameters),
              choice, calls, "  }\n}\n\n", "const char* ", set.name, "_variant(",
              list_or_void(size_parameters), choice, labels, "  }\n}\n", is_cpp ? "}\n" : "")),
      .options = std::make_shared<const CompileOptions>(options),
      .is_support = true};
}

}  // namespace kninja

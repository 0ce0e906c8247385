#include "driver/manifest/options.h"

#include <set>

#include "driver/base/codec.h"
#include "driver/manifest/paths.h"
#include "rules/generate/generator.h"
#include "toolchains/cpu/isa.h"
#include "toolchains/discovery/packages.h"

namespace kninja::manifest {
namespace {

constexpr const char* kOpenMp = "openmp";

Error check_macro_value(const Reader& reader, const Node& node, std::string_view value) {
  if (contains_any(value, {"\n", "\r"})) {
    return reader.error(node, "a macro's value must be one line",
                        "'>-' joins the lines of a YAML block and drops the last line end");
  }
  if (trim(value).ends_with('\\')) {
    return reader.error(node, "a macro's value cannot end with a backslash");
  }
  return Error::success();
}

/// "", "(a, b)" or "(format, ...)".
bool is_parameter_list(std::string_view text) {
  if (text.empty()) return true;
  return text.ends_with(')') && has_only_words_and(text.substr(1, text.size() - 2), ", .");
}

Error add_define(const Reader& reader, const Node& node, const Macro& macro, OptionLayer& layer) {
  const std::string name = macro.name.substr(0, macro.name.find('('));
  if (!is_identifier(name) || !is_parameter_list(macro.name.substr(name.size()))) {
    return reader.error(
        node, cat(in_quotes(macro.name), " is not a macro name"),
        name.starts_with("-D") ? "leave out the '-D'" : "write {NAME: value} or [NAME=value]");
  }
  if (!layer.defines.try_emplace(name, macro).second) {
    return reader.error(node, cat("the macro ", in_quotes(name), " is defined twice"));
  }
  return Error::success();
}

/// "A=1 B=2" would quietly define A as "1 B=2".
bool looks_like_several_defines(std::string_view text) {
  const Strings words = split_words(text);
  return words.size() > 1 && std::ranges::all_of(words, [](const std::string& word) {
           return contains(word, "=") && is_identifier(word.substr(0, word.find('=')));
         });
}

Error read_defines(const Reader& reader, const Node& node, OptionLayer& layer) {
  if (node.kind == Node::Kind::Map) {
    for (const Pair& pair : node.pairs) {
      Macro macro{pair.key->text, "1"};
      if (pair.value->kind != Node::Kind::Null) {
        KNINJA_ASSIGN(macro.value, read_macro_value(reader, *pair.value));
      }
      KNINJA_TRY(add_define(reader, *pair.key, macro, layer));
    }
    return Error::success();
  }
  KNINJA_ASSIGN(const auto items, reader.scalars(&node, "'defines'"));
  for (const Node* item : items) {
    if (looks_like_several_defines(item->text)) {
      return reader.error(*item, "this looks like several defines", "write a list: [A=1, B=2]");
    }
    const size_t equals = item->text.find('=');
    Macro macro{std::string(trim(item->text.substr(0, equals))), "1"};
    if (equals != std::string::npos) macro.value = item->text.substr(equals + 1);
    KNINJA_TRY(check_macro_value(reader, *item, macro.value));
    KNINJA_TRY(add_define(reader, *item, macro, layer));
  }
  return Error::success();
}

Expected<Strings> read_flag_list(const Reader& reader, const Node& node) {
  if (node.kind == Node::Kind::Scalar) return split_words(node.text);
  KNINJA_ASSIGN(const auto items, reader.scalars(&node, "'flags'"));
  Strings flags;
  for (const Node* item : items) flags.push_back(item->text);
  return flags;
}

Error read_flags(const Reader& reader, const Node& node, OptionLayer& layer) {
  if (node.kind != Node::Kind::Map) {
    KNINJA_ASSIGN(const Strings flags, read_flag_list(reader, node));
    for (const Language language : kLanguages) {
      if (!is_generator(language)) layer.flags.at(static_cast<size_t>(language)) = flags;
    }
  }
  for (const Pair& pair : node.pairs) {
    KNINJA_ASSIGN(const Language language, read_language(reader, *pair.key));
    if (is_python(language))
      return reader.error(*pair.key, cat(language_name(language), " has no flags"),
                          "give its options under a kernel's 'params'");
    KNINJA_ASSIGN(const Strings flags, read_flag_list(reader, *pair.value));
    append(layer.flags.at(static_cast<size_t>(language)), flags);
  }
  return Error::success();
}

Expected<Strings> read_isas(const Reader& reader, const Node& node) {
  KNINJA_ASSIGN(const auto items, reader.scalars(&node, "'isa'"));
  const Strings names = isa_names();
  std::set<size_t> chosen;
  for (const Node* item : items) {
    KNINJA_ASSIGN(const size_t index, reader.choice(*item, names, "isa"));
    if (item->text == "native" && items.size() > 1) {
      return reader.error(*item, "'native' cannot be in a list of ISAs",
                          "a list is for other machines, so name each ISA");
    }
    chosen.insert(index);
  }
  Strings isas;
  for (const size_t index : chosen) isas.push_back(names[index]);
  return isas;
}

template <class Arch>
Expected<std::vector<Arch>> read_archs(const Reader& reader, const Node& node,
                                       std::string_view what,
                                       Expected<std::vector<Arch>> (*parse)(std::string_view)) {
  KNINJA_ASSIGN(const auto items, reader.scalars(&node, what));
  std::vector<Arch> archs;
  for (const Node* item : items) {
    KNINJA_ASSIGN(const std::vector<Arch> more, reader.locate(*item, parse(item->text)));
    append(archs, more);
  }
  sort_unique(archs);
  return archs;
}

Expected<bool> read_batch(const Reader& reader, const Node& node) {
  KNINJA_ASSIGN(const std::string text, reader.text(node, "'batch'"));
  if (llvm::StringRef(text).equals_insensitive("auto")) return true;
  if (const std::optional<bool> value = parse_switch(text)) return *value;
  return reader.error(node, cat("unknown batch mode ", in_quotes(text)),
                      suggestion(text, {"auto", "off"}));
}

CompileOptions merge(const OptionLayer& library, const OptionLayer& kernel,
                     const Strings& variant_names, Language language) {
  OptionLayer all = laid_over(kernel, library);
  CompileOptions options{.include_dirs = std::move(all.include_dirs)};
  for (const std::string& name : variant_names) all.defines.erase(name);
  for (auto& [name, macro] : all.defines) options.defines.push_back(std::move(macro));

  const auto flags_for = [&](Language of) { return all.flags.at(static_cast<size_t>(of)); };
  options.flags = flags_for(is_generator(language) ? Language::C : language);
  if (is_generator(language)) options.generator_flags = flags_for(language);
  if (is_python(language)) options.defines.clear();
  if (all.switches[kOpenMp] && !is_generator(language)) options.flags.emplace_back("-fopenmp");
  if (all.switches[kCutlass] && language == Language::Cuda) options.packages = {kCutlass};
  if (all.switches[kComposableKernel] && language == Language::Hip)
    options.packages = {kComposableKernel};
  options.isas = all.isas.value_or(Strings());
  if (language == Language::Cuda || generates_gpu_code(language))
    options.cuda_archs = all.cuda_archs.value_or(std::vector<CudaArch>());
  if (language == Language::Hip || generates_gpu_code(language))
    options.hip_archs = all.hip_archs.value_or(Strings());
  options.batch = all.batch.value_or(true);
  return options;
}

/// All that a kernel adds to its library's options, including which of them it sets to nothing.
std::string request_key(const OptionLayer& kernel, const Strings& variant_names,
                        Language language) {
  return encode(kernel.isas.has_value(), kernel.cuda_archs.has_value(),
                kernel.hip_archs.has_value(), kernel.batch.has_value(), kernel.switches,
                variant_names, language, merge({}, kernel, variant_names, language));
}

}  // namespace

Strings with_option_keys(Strings keys) {
  append(keys, {"include_dirs", "defines", "flags", "isa", "cuda_archs", "hip_archs", "batch",
                kOpenMp, kCutlass, kComposableKernel});
  return keys;
}

Expected<OptionLayer> read_options(const Reader& reader, const Node& map) {
  OptionLayer layer;
  KNINJA_ASSIGN(const auto dirs, reader.scalars(map.find("include_dirs"), "'include_dirs'"));
  for (const Node* dir : dirs)
    layer.include_dirs.push_back(project_path(reader.roots(), dir->text));
  if (const Node* node = map.find("defines")) KNINJA_TRY(read_defines(reader, *node, layer));
  if (const Node* node = map.find("flags")) KNINJA_TRY(read_flags(reader, *node, layer));
  if (const Node* node = map.find("isa")) {
    KNINJA_ASSIGN(layer.isas, read_isas(reader, *node));
  }
  for (const char* key : {kOpenMp, kCutlass, kComposableKernel}) {
    if (const Node* node = map.find(key)) {
      KNINJA_ASSIGN(layer.switches[key], reader.is_on(node, cat("value of '", key, "'")));
    }
  }
  if (const Node* node = map.find("cuda_archs")) {
    KNINJA_ASSIGN(auto archs, read_archs(reader, *node, "'cuda_archs'", parse_cuda_archs));
    layer.cuda_archs = normalized(std::move(archs));
  }
  if (const Node* node = map.find("hip_archs")) {
    KNINJA_ASSIGN(layer.hip_archs, read_archs(reader, *node, "'hip_archs'", parse_hip_archs));
  }
  if (const Node* node = map.find("batch")) {
    KNINJA_ASSIGN(layer.batch, read_batch(reader, *node));
  }
  return layer;
}

OptionLayer laid_over(OptionLayer over, const OptionLayer& under) {
  append(over.include_dirs, under.include_dirs);
  over.defines.insert(under.defines.begin(), under.defines.end());
  for (size_t i = 0; i < over.flags.size(); ++i)
    over.flags.at(i).insert(over.flags.at(i).begin(), under.flags.at(i).begin(),
                            under.flags.at(i).end());
  over.switches.insert(under.switches.begin(), under.switches.end());
  if (!over.isas) over.isas = under.isas;
  if (!over.cuda_archs) over.cuda_archs = under.cuda_archs;
  if (!over.hip_archs) over.hip_archs = under.hip_archs;
  if (!over.batch) over.batch = under.batch;
  return over;
}

Expected<Language> read_language(const Reader& reader, const Node& node) {
  if (const std::optional<Language> language = language_from_name(node.text)) return *language;
  Strings names;
  for (const Language language : kLanguages) names.emplace_back(language_name(language));
  KNINJA_ASSIGN(const size_t index, reader.choice(node, names, "language"));
  return kLanguages.at(index);
}

Expected<std::string> read_macro_value(const Reader& reader, const Node& node) {
  KNINJA_TRY(reader.expect(node, Node::Kind::Scalar, "a macro"));
  KNINJA_TRY(check_macro_value(reader, node, node.text));
  if (node.plain && is_one_of(node.text, {"True", "TRUE"})) return "true";
  if (node.plain && is_one_of(node.text, {"False", "FALSE"})) return "false";
  return node.text;
}

void OptionPool::set_library(OptionLayer library) {
  library_ = std::move(library);
  by_request_ = decltype(by_request_)();
}

const SharedOptions& OptionPool::get(const OptionLayer& kernel, const Strings& variant_names,
                                     Language language, size_t& bytes) {
  SharedOptions& request = by_request_[request_key(kernel, variant_names, language)];
  if (request.options) return request;

  CompileOptions options = merge(library_, kernel, variant_names, language);
  std::string key = encode(language, options);
  bytes += key.size() + sizeof(Macro) * options.defines.size() +
           sizeof(std::string) * (options.include_dirs.size() + options.flags.size());
  SharedOptions& result = by_result_[std::move(key)];
  if (!result.options) {
    const size_t next_id = defines_ids_.size();
    result.defines_id = defines_ids_.try_emplace(encode(options.defines), next_id).first->second;
    result.options = std::make_shared<const CompileOptions>(std::move(options));
  }
  request = result;
  return request;
}

}  // namespace kninja::manifest

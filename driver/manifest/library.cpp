#include "driver/manifest/library.h"

#include <set>
#include <unordered_map>
#include <unordered_set>

#include "driver/manifest/constants.h"
#include "driver/manifest/glob.h"
#include "driver/manifest/interface.h"
#include "driver/manifest/kernel_item.h"
#include "driver/manifest/paths.h"
#include "driver/manifest/variant_set.h"
#include "rules/generate/generator.h"
#include "toolchains/cpu/isa.h"

namespace kninja::manifest {
namespace {

/// Which node first used each name.
using Claims = std::unordered_map<std::string, const Node*>;

/// How often a kernel is compiled, as far as the manifest tells.
size_t count_builds(const CompileOptions& options, Language language, LibraryKind kind) {
  size_t most = 1;
  if (is_device_only(kind))
    return std::max(most, options.cuda_archs.size() + options.hip_archs.size());
  if (is_gpu(language) || generates_gpu_code(language)) return most;
  // A list may name the ISAs of several machines, and only one machine's are built.
  for (const Isa& isa : isas()) {
    most = std::max<size_t>(most, std::ranges::count_if(options.isas, [&](const std::string& name) {
                              return find_isa(name)->suits(isa.machine);
                            }));
  }
  return most;
}

/// What each kernel's action and command repeat of its options.
size_t repeated_bytes(const CompileOptions& options) {
  size_t bytes = 0;
  for (const Macro& macro : options.defines)
    bytes += sizeof(std::string) + macro.name.size() + macro.value.size();
  for (const Strings* list : {&options.include_dirs, &options.flags, &options.generator_flags}) {
    for (const std::string& word : *list) bytes += word.size() + 1;
  }
  return bytes;
}

class LibraryBuilder {
 public:
  LibraryBuilder(const Reader& reader, const std::string& build_dir, OptionPool& pool,
                 Budget& budget)
      : reader_(reader), build_dir_(build_dir), pool_(pool), budget_(budget) {}

  Expected<Library> build(const Node& name, const Node& body, const OptionLayer& config) && {
    static const Strings kKeys =
        with_option_keys({"kind", "kernels", "constants", "device_binaries", "link", "version",
                          "soversion", "header", "public"});
    KNINJA_TRY(reader_.expect_keys(body, kKeys, "a library"));
    LibrarySpec& spec = library_.spec;
    spec.name = name.text;
    library_.name = &name;
    KNINJA_TRY(reader_.choose(body, "kind", {kKindNames.begin(), kKindNames.end()}, spec.kind));
    for (const char* key :
         {"constants", "device_binaries", "link", "version", "soversion", "header"}) {
      if (const Node* node = body.find(key); node != nullptr && is_device_only(spec.kind))
        return reader_.error(*node, cat("a ", kind_name(spec.kind),
                                        " library has no host code, and so no '", key, "'"));
    }
    KNINJA_ASSIGN(const OptionLayer options, read_options(reader_, body));
    pool_.set_library(laid_over(config, options));
    KNINJA_TRY(read_interface(reader_, body, build_dir_, spec));
    KNINJA_TRY(add_links(body.find("link")));
    KNINJA_TRY(add_items(as_list(body.find("kernels"))));
    for (const Node* item : as_list(body.find("constants"))) KNINJA_TRY(add_constant(*item));

    KNINJA_ASSIGN(spec.device_binaries,
                  read_device_binaries(reader_, body.find("device_binaries")));

    if (!reader_.needs_files() || !spec.kernels.empty() || !spec.constants.empty() ||
        !spec.device_binaries.empty())
      return std::move(library_);
    const std::string message = cat("the library ", in_quotes(spec.name), " has nothing in it");
    if (glob_ == nullptr) return reader_.error(name, message, "give it 'kernels' or 'constants'");
    return reader_.error(*glob_, cat(message, ": ", in_quotes(glob_->text), " matches no source"),
                         cat("paths start from ", in_quotes(reader_.root())));
  }

 private:
  Error add_items(const std::vector<const Node*>& items) {
    // A file that is named outright beats any glob, even an earlier one.
    for (const Node* item : items) {
      const Node* source = item->kind == Node::Kind::Map ? item->find("source") : item;
      if (source != nullptr) files_.insert(project_path(reader_.roots(), source->text));
    }
    KNINJA_ASSIGN(const Strings excluded, excluded_files(reader_, items, build_dir_));
    files_.insert(excluded.begin(), excluded.end());
    for (const Node* item : items) {
      if (is_exclusion(reader_, *item)) continue;
      KNINJA_ASSIGN(const KernelItem kernel_item, read_kernel_item(reader_, *item, budget_));
      if (kernel_item.name != nullptr)
        KNINJA_TRY(claim(kernel_names_, *kernel_item.name, "kernel name"));
      KNINJA_ASSIGN(const Strings sources, kernel_item.is_glob ? unclaimed_matches(kernel_item)
                                                               : Strings{kernel_item.source});
      const size_t first = library_.spec.kernels.size();
      KNINJA_TRY(add_kernels(kernel_item, sources));
      if (has_variant_set(*item)) KNINJA_TRY(add_variant_set(*item, kernel_item, first));
      KNINJA_TRY(add_links(item->find("link")));
    }
    return Error::success();
  }

  Error add_variant_set(const Node& item, const KernelItem& kernel_item, size_t first) {
    KNINJA_ASSIGN(VariantSet set, read_variant_set(reader_, item, kernel_item, library_.spec, first,
                                                   pool_, budget_));
    if (set.dispatch) {
      for (const char* suffix : {"", "_variant"})
        KNINJA_TRY(claim_symbol(set.name + suffix, *item.find("dispatch")));
    }
    library_.spec.variant_sets.push_back(std::move(set));
    return Error::success();
  }

  Expected<Strings> unclaimed_matches(const KernelItem& kernel_item) {
    glob_ = kernel_item.node;
    library_.spec.globs.push_back(kernel_item.source);
    Strings sources;
    KNINJA_ASSIGN(const Strings matches,
                  expand_glob(reader_.root(), kernel_item.source, build_dir_));
    for (const std::string& match : matches) {
      if (!kernel_item.language && !language_from_path(match)) continue;
      std::string path = project_path(reader_.roots(), match);
      if (files_.insert(path).second) sources.push_back(std::move(path));
    }
    return sources;
  }

  Error add_kernels(const KernelItem& kernel_item, const Strings& sources) {
    std::array<const SharedOptions*, kLanguages.size()> by_language{};
    for (const std::string& source : sources) {
      const Language language =
          kernel_item.language ? *kernel_item.language : *language_from_path(source);
      if (const LibraryKind kind = library_.spec.kind; is_device_only(kind)) {
        const Language wanted = kind == LibraryKind::Hsaco ? Language::Hip : Language::Cuda;
        if (language != wanted) {
          return reader_.error(
              *kernel_item.node,
              cat("a ", kind_name(kind), " library takes only ", language_name(wanted),
                  " kernels, and ", in_quotes(source), " is ", language_name(language)));
        }
      }
      const SharedOptions*& options = by_language.at(static_cast<size_t>(language));
      if (options == nullptr) {
        options = &pool_.get(kernel_item.options, axis_names(kernel_item.axes), language,
                             budget_.spec_bytes);
      }
      const size_t builds = count_builds(*options->options, language, library_.spec.kind);
      KNINJA_TRY(charge_builds(kernel_item, builds, repeated_bytes(*options->options)));
      for (const size_t index : kernel_item.combinations) {
        KernelSpec kernel{.name = kernel_item.name != nullptr ? kernel_item.name->text : source,
                          .language = language,
                          .source = source,
                          .code = kernel_item.code,
                          .entry = kernel_item.entry,
                          .variant = combination(kernel_item.axes, index),
                          .options = options->options};
        KNINJA_TRY(add_kernel(kernel_item, std::move(kernel), options->defines_id, builds));
      }
    }
    return Error::success();
  }

  Error charge_builds(const KernelItem& kernel_item, size_t builds, size_t bytes_each) {
    budget_.kernels += builds * kernel_item.combinations.size();
    if (budget_.kernels <= kMaxKernels)
      return reader_.charge(*kernel_item.node,
                            builds * kernel_item.combinations.size() * bytes_each, budget_);
    return reader_.error(
        *kernel_item.node,
        cat("the manifest passes the limit of ", counted(kMaxKernels, "kernel"), " here"),
        builds == 1 ? ""
                    : cat("each counts ", counted(builds, "time"), ", once for each ISA or arch"));
  }

  Error add_kernel(const KernelItem& kernel_item, KernelSpec kernel, size_t defines_id,
                   size_t builds) {
    const std::string label =
        kernel.variant.empty() ? "" : cat("[", variant_label(kernel.variant), "]");
    kernel.name += label;
    if (kernel_item.symbol_node != nullptr) {
      KNINJA_ASSIGN(kernel.symbol, reader_.locate(*kernel_item.symbol_node,
                                                  kernel_item.symbol.symbol(kernel.variant)));
      KNINJA_TRY(claim_symbol(kernel.symbol, *kernel_item.symbol_node));
      if (is_generator(kernel.language))
        KNINJA_TRY(apply_generator_keys(reader_, kernel_item.generator, kernel));
    } else if (!kernel_item.is_glob && !kernel_item.code) {
      const auto [first, added] = listings_.try_emplace(
          cat(std::to_string(defines_id), ":", kernel.source, label), kernel_item.node);
      if (!added) {
        return reader_.error(
            *kernel_item.node, cat(in_quotes(kernel.source + label), " is listed twice"),
            cat(reader_.first_at(*first->second),
                "; items for one file must differ in variants, defines or symbol"));
      }
    }
    if (const size_t uses = ++name_uses_[kernel.name]; uses > 1) {
      kernel.name += cat("#", std::to_string(uses));
    }
    size_t bytes = kernel.name.size() + kernel.source.size() + kernel.entry.size() +
                   kernel.symbol.size() + label.size() + sizeof(Macro) * kernel.variant.size();
    for (const Macro& param : kernel.params)
      bytes += sizeof(Macro) + param.name.size() + param.value.size();
    for (const std::string& type : kernel.signature) bytes += sizeof(std::string) + type.size();
    library_.spec.kernels.push_back(std::move(kernel));
    return reader_.charge(*kernel_item.node, builds * bytes, budget_);
  }

  Error add_constant(const Node& item) {
    KNINJA_ASSIGN(ConstantSpec constant, read_constant(reader_, item));
    if (const Node* name = item.find("name")) {
      KNINJA_TRY(claim(constant_names_, *name, "constant name"));
      KNINJA_TRY(claim_symbol(constant.name + "_start", *name));
      KNINJA_TRY(claim_symbol(constant.name + "_end", *name));
    }
    library_.spec.constants.push_back(std::move(constant));
    return Error::success();
  }

  Error add_links(const Node* node) {
    KNINJA_ASSIGN(std::vector<const Node*> nodes, reader_.scalars(node, "'link'"));
    Strings items;
    for (const Node* item : nodes) items.push_back(link_item(item->text));
    if (node != nullptr && node->text.starts_with('-')) {
      items = split_words(node->text);
      nodes.assign(items.size(), node);
    }
    // Only a whole list is dropped as a repeat: an item may be the value of the flag before it.
    if (items.empty() || !link_lists_.insert(items).second) return Error::success();
    append(library_.spec.link, items);
    append(library_.link_nodes, nodes);
    return Error::success();
  }

  /// A path keeps a '/', which tells it from a name.
  std::string link_item(const std::string& text) const {
    if (text.starts_with('-') || !contains(text, "/") ||
        !is_file(join_path(reader_.root(), text))) {
      return text;
    }
    const std::string path = project_path(reader_.roots(), text);
    return contains(path, "/") ? path : cat("./", path);
  }

  Error claim(Claims& claims, const Node& node, std::string_view what) const {
    const auto [first, added] = claims.try_emplace(node.text, &node);
    if (added) return Error::success();
    return reader_.error(node, cat("duplicate ", what, " ", in_quotes(node.text)),
                         reader_.first_at(*first->second));
  }

  Error claim_symbol(const std::string& symbol, const Node& node) {
    const auto [first, added] = symbols_.try_emplace(symbol, &node);
    if (added) return Error::success();
    return reader_.error(node, cat("duplicate symbol ", in_quotes(symbol)),
                         first->second == &node
                             ? "'symbol' must give each variant and each file a name of its own"
                             : reader_.first_at(*first->second));
  }

  const Reader& reader_;
  const std::string& build_dir_;
  OptionPool& pool_;
  Budget& budget_;

  Library library_;
  const Node* glob_ = nullptr;
  std::unordered_set<std::string> files_;
  std::unordered_map<std::string, size_t> name_uses_;
  std::set<Strings> link_lists_;
  Claims kernel_names_;
  Claims constant_names_;
  Claims symbols_;
  Claims listings_;  ///< Of files without a symbol; `symbols_` catches the others' repeats.
};

}  // namespace

Expected<Library> read_library(const Reader& reader, const Pair& pair, const std::string& build_dir,
                               const OptionLayer& config, OptionPool& pool, Budget& budget) {
  const std::string& name = pair.key->text;
  if (name != as_library_name(name)) {
    return reader.error(
        *pair.key, cat(in_quotes(name), " cannot be a library's name"),
        cat("use up to ", std::to_string(kMaxNameSize),
            " letters, digits and \"_-.+\", starting with a letter, a digit or '_'"));
  }
  if (pair.value->kind != Node::Kind::Map) {
    const std::string message = cat("the library ", in_quotes(name), " needs a 'kernels' key");
    return reader.error(*pair.key, message, "indent 'kernels:' and its list under the name");
  }
  return LibraryBuilder(reader, build_dir, pool, budget).build(*pair.key, *pair.value, config);
}

std::string as_library_name(std::string_view text) {
  std::string name;
  for (const char c : text.substr(0, kMaxNameSize)) {
    name += is_word_char(c) || (!name.empty() && (c == '-' || c == '.' || c == '+')) ? c : '_';
  }
  return name.empty() ? "_" : name;
}

}  // namespace kninja::manifest

#include "driver/manifest/variables.h"

#include "driver/base/files.h"
#include "toolchains/support/toolchain.h"

namespace kninja::manifest {
namespace {

/// The loader gives these their values, in a run path.
bool is_loaders(std::string_view name) { return is_one_of(name, {"ORIGIN", "LIB", "PLATFORM"}); }

class Expander {
 public:
  Expander(const Reader& reader, bool has_variables, std::deque<Node>& nodes)
      : reader_(reader), has_variables_(has_variables), nodes_(nodes) {}

  /// Each may use those before it.
  Error define(const Node& declared, const Node* configured, const Environment& given) {
    KNINJA_TRY(reader_.expect(declared, Node::Kind::Map, "'variables'"));
    std::map<std::string_view, const Node*> chosen;
    if (configured != nullptr) {
      KNINJA_TRY(reader_.expect(*configured, Node::Kind::Map, "'variables'"));
      for (const Pair& pair : configured->pairs) chosen[pair.key->text] = pair.value;
    }
    for (const Pair& pair : declared.pairs) {
      KNINJA_ASSIGN(const std::string name, reader_.identifier(*pair.key, "a variable's name"));
      const Node& value = *chosen.try_emplace(name_of(pair), pair.value).first->second;
      if (const auto set = given.find(name); set != given.end()) {
        values_[name] = set->second;
      } else if (value.kind == Node::Kind::Null) {
        return reader_.error(*pair.key, cat("the variable ", in_quotes(name), " has no value"),
                             cat("give one with -D ", name, "=VALUE, or write \"\" here"));
      } else {
        KNINJA_TRY(reader_.expect(value, Node::Kind::Scalar, "a variable"));
        KNINJA_ASSIGN(std::string text, expanded(value, ""));
        values_[name] = std::move(text);
      }
    }
    for (const Pair& pair : configured != nullptr ? configured->pairs : std::vector<Pair>()) {
      if (!values_.contains(pair.key->text)) return undeclared(*pair.key, pair.key->text);
    }
    return Error::success();
  }

  Error check_declared(const Environment& given) const {
    for (const auto& [name, value] : given) {
      if (!values_.contains(name))
        return usage_error(cat("-D sets ", in_quotes(name),
                               ", which the manifest does not declare\n", hint(name)));
    }
    return Error::success();
  }

  /// `key` is the one that the node stands under. An unchanged node is returned as it is.
  Expected<const Node*> expand(const Node& node, std::string_view key) {
    if (node.kind == Node::Kind::Scalar) {
      if (key == "code" || !contains(node.text, "${")) return &node;
      KNINJA_ASSIGN(std::string text, expanded(node, key));
      Node& made = nodes_.emplace_back(node);
      made.text = std::move(text);
      return &made;
    }
    Node made{node.kind, node.span};
    bool changed = false;
    for (const Node* item : node.items) {
      KNINJA_ASSIGN(const Node* value, expand(*item, key));
      changed |= value != item;
      if (value == item || !is_emptied(*value)) made.items.push_back(value);
    }
    for (const Pair& pair : node.pairs) {
      KNINJA_ASSIGN(const Node* value, expand(*pair.value, key_under(key, pair)));
      changed |= value != pair.value;
      if (value == pair.value || !is_emptied(*value) || key == "defines")
        made.pairs.push_back({pair.key, value});
    }
    return changed ? &nodes_.emplace_back(std::move(made)) : &node;
  }

 private:
  static std::string_view name_of(const Pair& pair) { return pair.key->text; }
  static bool is_emptied(const Node& node) {
    return node.kind == Node::Kind::Scalar && node.text.empty();
  }
  /// The keys of these maps are the user's own names, or languages.
  static std::string_view key_under(std::string_view key, const Pair& pair) {
    return is_one_of(key, {"defines", "variants", "params", "flags"}) ? key
           : key == "libraries"                                       ? ""
                                                                      : name_of(pair);
  }

  std::string hint(std::string_view name) const {
    Strings names;
    for (const auto& [known, value] : values_) names.push_back(known);
    const std::optional<std::string> near = closest(name, names);
    return near ? cat("did you mean ", in_quotes(*near), "?")
                : "declare it under the manifest's top-level key 'variables'";
  }

  Error undeclared(const Node& node, std::string_view name) const {
    return reader_.error(node, cat("unknown variable ", in_quotes(name)), hint(name));
  }

  /// In a manifest with no variables "${" is text, but it is a mistake in a path that leads
  /// nowhere.
  bool is_missing_path(std::string_view text, std::string_view key) const {
    if (key == "flags" || (key == "link" && text.starts_with('-'))) {
      return std::ranges::any_of(split_words(text), [&](const std::string& word) {
        return starts_with_any(word, {"-I", "-L"}) && is_missing_path(word.substr(2), "file");
      });
    }
    const size_t end = text.find('/', text.rfind("${"));
    return is_one_of(key, {"kernels", "source", "include_dirs", "headers", "constants", "file",
                           "link"}) &&
           contains(text, "${") && !stamp_of(join_path(reader_.root(), text.substr(0, end)));
  }

  Expected<std::string> expanded(const Node& node, std::string_view key) {
    if (!has_variables_ && !is_missing_path(node.text, key)) return node.text;
    std::string text;
    std::string_view rest = node.text;
    for (size_t at = 0; (at = rest.find("${")) != std::string_view::npos;) {
      const bool is_escaped = at > 0 && rest[at - 1] == '$';
      text += rest.substr(0, at - (is_escaped ? 1 : 0));
      rest.remove_prefix(at + 2);
      const std::string_view name =
          rest.substr(0, std::ranges::find_if_not(rest, is_word_char) - rest.begin());
      const auto value = values_.find(name);
      if (is_escaped || !rest.substr(name.size()).starts_with('}') ||
          (value == values_.end() && is_loaders(name))) {
        text += "${";
        continue;
      }
      if (value == values_.end()) return undeclared(node, name);
      bytes_ += value->second.size();
      if (bytes_ > kMaxScalarBytes) {
        return reader_.error(
            node, cat("with its variables expanded, the manifest passes the limit ", "of ",
                      std::to_string(kMaxScalarBytes / kMiB), " MiB of text"));
      }
      text += value->second;
      rest.remove_prefix(name.size() + 1);
    }
    return text.append(rest);
  }

  const Reader& reader_;
  bool has_variables_;
  std::deque<Node>& nodes_;
  Environment values_;
  size_t bytes_ = 0;
};

struct BuiltInConfig {
  const char* name;
  const char* flags;
};
constexpr auto kBuiltInConfigs =
    std::to_array<BuiltInConfig>({{"debug", "-O0 -g"}, {"release", "-O3 -DNDEBUG"}});

/// The body of the chosen configuration. Null if there is none, or it is empty.
Expected<const Node*> find_config(const Reader& reader, const Node& top,
                                  const ManifestChoices& choices, std::deque<Node>& nodes) {
  static const Strings kKeys = with_option_keys({"variables"});
  const llvm::StringRef wanted = choices.config;
  Strings names;
  std::optional<const Node*> found;
  if (const Node* all = top.find("configurations")) {
    KNINJA_TRY(reader.expect(*all, Node::Kind::Map, "'configurations'"));
    for (const Pair& pair : all->pairs) {
      const bool is_empty = pair.value->kind == Node::Kind::Null;
      if (!is_empty) KNINJA_TRY(reader.expect_keys(*pair.value, kKeys, "a configuration"));
      if (wanted.equals_insensitive(pair.key->text)) found = is_empty ? nullptr : pair.value;
      names.push_back(pair.key->text);
    }
  }
  if (found || wanted.empty() || choices.has_parent) return found.value_or(nullptr);
  for (const auto& [name, flags] : kBuiltInConfigs) {
    names.emplace_back(name);
    if (!wanted.equals_insensitive(name)) continue;
    const Pair pair{&nodes.emplace_back(Node{Node::Kind::Scalar, top.span, "flags"}),
                    &nodes.emplace_back(Node{Node::Kind::Scalar, top.span, flags})};
    return &nodes.emplace_back(Node{.kind = Node::Kind::Map, .span = top.span, .pairs = {pair}});
  }
  sort_unique(names);
  return usage_error(cat("the manifest has no configuration ", in_quotes(choices.config), "\n",
                         suggestion(choices.config, names)));
}

}  // namespace

Expected<Configured> configure(const Reader& reader, const Node& top,
                               const ManifestChoices& choices, std::deque<Node>& nodes) {
  KNINJA_ASSIGN(const Node* config, find_config(reader, top, choices, nodes));
  const Node* declared = top.find("variables");
  Expander expander(reader, declared != nullptr, nodes);
  KNINJA_TRY(expander.define(declared != nullptr ? *declared : Node{Node::Kind::Map},
                             config != nullptr ? config->find("variables") : nullptr,
                             choices.variables));
  KNINJA_TRY(expander.check_declared(choices.variables));
  Configured configured;
  if (config != nullptr) {
    KNINJA_ASSIGN(config, expander.expand(*config, ""));
    KNINJA_ASSIGN(configured.options, read_options(reader, *config));
  }
  if (const Node* libraries = top.find("libraries")) {
    KNINJA_ASSIGN(configured.libraries, expander.expand(*libraries, "libraries"));
  }
  return configured;
}

}  // namespace kninja::manifest

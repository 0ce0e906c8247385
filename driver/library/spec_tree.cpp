#include "driver/library/spec_tree.h"

#include "driver/base/codec.h"
#include "driver/manifest/manifest.h"

namespace kninja::jit {
namespace {

using manifest::Node;
using manifest::SourceText;

/// Makes the nodes that a manifest's library would have. Each value is a text of its own, named
/// after the Spec's field, so that an error can show it.
class SpecTree {
 public:
  Expected<manifest::Pair> library(const Spec& spec, const std::string& name) {
    KNINJA_ASSIGN(Node* const library, options("<options>", spec.options));
    set_list(*library, "flags", spec.flags);
    set_list(*library, "include_dirs", spec.include_dirs);
    set_list(*library, "link", spec.link);
    Node& defines = add(Node::Kind::Map, "<defines>");
    for (const auto& [macro, value] : spec.defines)
      defines.pairs.push_back({&scalar("<defines>", macro), &scalar("<defines>", value)});
    if (!defines.pairs.empty()) set(*library, "defines", defines);
    Node& kernels = add(Node::Kind::List, "<sources>");
    for (const Source& source : spec.sources) {
      KNINJA_ASSIGN(const Node* item, kernel(source, kernels.items.size()));
      kernels.items.push_back(item);
    }
    set(*library, "kernels", kernels);
    const manifest::Pair pair{&scalar("<name>", name), library};
    for (const SourceText& source : texts_) {
      if (const size_t at = source.text().find('\0'); at != std::string_view::npos)
        return source.error({at, 1}, manifest::kNulRefusal);
    }
    return pair;
  }

 private:
  Expected<const Node*> kernel(const Source& source, size_t index) {
    const std::string number = std::to_string(index);
    const std::string place = cat("<sources[", number, "]>");
    KNINJA_ASSIGN(Node* const kernel, options(place, source.options));
    if (!source.file.empty()) set(*kernel, "source", scalar(place, source.file));
    if (!source.file.empty() && source.code.empty()) return kernel;
    // Errors do not show the code, which may be large and hold any bytes.
    Node& code = scalar(place, source.file);
    code.text = source.code;
    set(*kernel, "code", code);
    // Messages tell the members of a batch apart by their names.
    const std::string name =
        cat("kernel_", digest_of(source.code).hex().substr(0, 8), index == 0 ? "" : "_" + number);
    if (kernel->find("name") == nullptr) set(*kernel, "name", scalar(place, name));
    return kernel;
  }

  /// The braces may be left out. They get lines of their own, since an error shows a line.
  Expected<Node*> options(const std::string& place, std::string_view text) {
    text = trim(text);
    KNINJA_ASSIGN(SourceText source,
                  SourceText::from_bytes(
                      place, text.starts_with('{') ? std::string(text) : cat("{\n", text, "\n}")));
    KNINJA_ASSIGN(const Node* map, parse_yaml(texts_.emplace_back(std::move(source)), nodes_));
    return &nodes_.emplace_back(*map);
  }

  void set_list(Node& map, const std::string& key, const Strings& values) {
    Node& list = add(Node::Kind::List, cat("<", key, ">"));
    for (const std::string& value : values)
      list.items.push_back(&scalar(cat("<", key, ">"), value));
    if (!values.empty()) set(map, key, list);
  }

  /// A field beats the same key in the options.
  void set(Node& map, const std::string& key, const Node& value) {
    std::erase_if(map.pairs, [&](const manifest::Pair& pair) { return pair.key->text == key; });
    map.pairs.push_back({&nodes_.emplace_back(Node{Node::Kind::Scalar, value.span, key}), &value});
  }

  Node& add(Node::Kind kind, const std::string& place, const std::string& text = "") {
    return nodes_.emplace_back(
        Node{kind, {{0, text.size()}, &texts_.emplace_back(place, text)}, text});
  }
  Node& scalar(const std::string& place, const std::string& text) {
    return add(Node::Kind::Scalar, place, text);
  }

  std::deque<SourceText> texts_;
  std::deque<Node> nodes_;
};

std::string name_of(const Spec& spec) {
  if (!spec.name.empty()) return spec.name;
  Hasher hasher;
  hasher.add(encode(spec.flags, spec.include_dirs, spec.defines, spec.link, spec.options));
  for (const Source& source : spec.sources)
    hasher.add(encode(source.code, source.file, source.options));
  return "jit_" + hasher.finish().short_hex();
}

}  // namespace

Expected<LibrarySpec> library_of(const Spec& spec, const std::string& root) {
  SpecTree tree;
  KNINJA_ASSIGN(const manifest::Pair library, tree.library(spec, name_of(spec)));
  KNINJA_ASSIGN(LibrarySpec made, library_from_nodes(library, root));
  made.is_replaceable = true;
  return made;
}

}  // namespace kninja::jit

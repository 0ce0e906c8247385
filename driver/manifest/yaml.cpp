#include "driver/manifest/yaml.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/StringRef.h>
#include <llvm/Support/JSON.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <istream>
#include <streambuf>
#include <unordered_map>
#include <utility>

#include "driver/manifest/budget.h"
#include "driver/manifest/value_count.h"

namespace kninja::manifest {
namespace {

constexpr size_t kNone = std::string_view::npos;

/// An exception is the only way to stop yaml-cpp. This one never leaves the file.
struct Refusal {
  Span span;
  std::string message;
  std::string hint;
};

Refusal too_deep(size_t offset) {
  return {{offset, 1}, cat("nesting is deeper than the limit of ", counted(kMaxNesting, "level"))};
}

/// Hands the text to yaml-cpp a little at a time. Its scanner queues the tokens of an open bracket
/// before it reports any, so a file of '[' would cost gigabytes before the depth could be checked.
class Feeder : public std::streambuf {
 public:
  explicit Feeder(std::string_view text) : text_(text) {
    setg(text_.data(), text_.data(), text_.data());
  }

  void note_progress() { open_ = 0; }

 private:
  /// Generous, since brackets in strings and comments count too.
  static constexpr size_t kMaxOpen = 50'000;
  static constexpr size_t kStep = 4096;

  int_type underflow() override {
    const auto start = static_cast<size_t>(gptr() - eback());
    const size_t end = std::min(start + kStep, text_.size());
    if (start == end) return traits_type::eof();
    for (size_t at = start; at < end; ++at) {
      const char c = text_[at];
      if ((c == '[' || c == '{') && ++open_ > kMaxOpen) throw too_deep(at);
      if ((c == ']' || c == '}') && open_ > 0) --open_;
    }
    setg(eback(), gptr(), eback() + end);
    return traits_type::to_int_type(*gptr());
  }

  std::string text_;
  size_t open_ = 0;
};

class TreeBuilder : public YAML::EventHandler {
 public:
  TreeBuilder(const SourceText& source, Feeder& feeder, std::deque<Node>& nodes)
      : source_(source), text_(source.text()), feeder_(feeder), nodes_(nodes) {}

  const Node* root() const { return root_; }

  void OnDocumentStart(const YAML::Mark& mark) override {
    const size_t at = offset(mark);
    // yaml-cpp starts a new document at text that it cannot place, and may never get past it.
    if (document_ != kNone && (at == document_ || !text_.substr(at).starts_with("---"))) {
      throw Refusal{{at, 1}, "unexpected text", "check the indentation, brackets and commas"};
    }
    document_ = at;
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const size_t at = skip_anchor(offset(mark), anchor);
    const std::string_view rest = text_.substr(at, 5);
    const std::string_view word = rest.substr(0, rest.find_first_of(" \t\n,]}:"));
    const bool is_key = !open_.empty() && in_map() && open_.back().key == nullptr;
    // A missing value gets the mark of whatever follows it, which may be a key.
    const bool spelt = is_one_of(word, {"~", "null", "Null", "NULL"}) &&
                       (is_key || !rest.substr(word.size()).starts_with(':'));
    // In a manifest NULL is C's macro.
    if (spelt && (is_key || word == "NULL")) return OnScalar(mark, "?", anchor, std::string(word));
    Span span{at, word.size()};
    if (!spelt && !open_.empty() && open_.back().key != nullptr) {
      span = open_.back().key->span;
    } else if (!spelt) {
      span = {std::min(text_.substr(0, at).find_last_not_of(" \t\n"), at), 1};
    }
    finish({&create(Node::Kind::Null, span), 1, 0, 0}, anchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    const size_t at = skip_anchor(offset(mark), anchor);
    check_tag(at, tag);
    const bool plain = tag == "?";
    const Span span{at, plain ? value.size() : quoted_size(at)};
    if (value.find('\0') != kNone) throw Refusal{span, kNulRefusal};
    if (source_.is_file() && !llvm::json::isUTF8(value)) {
      throw Refusal{span, "this text is not valid UTF-8", "save the manifest as UTF-8"};
    }
    Node& node = create(Node::Kind::Scalar, span);
    node.text = value;
    node.plain = plain;
    charge(span, 0, value.size());
    finish({&node, 1, value.size(), 0}, anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const size_t at = offset(mark);
    const Span span{at, word_end(at) - at};
    const auto target = anchors_.find(anchor);
    if (target == anchors_.end()) throw Refusal{span, "an alias cannot refer to what holds it"};
    const Tree tree = target->second;
    if (open_.size() + tree.height > kMaxNesting) throw too_deep(at);
    charge(span, tree.nodes, tree.bytes);
    finish(tree, YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    begin(Node::Kind::List, offset(mark), tag, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    begin(Node::Kind::Map, offset(mark), tag, anchor);
  }
  void OnSequenceEnd() override { end(); }
  void OnMapEnd() override {
    resolve_keys(*open_.back().tree.node);
    end();
  }

 private:
  /// A node, and how large it would be with its aliases written out.
  struct Tree {
    Node* node;
    size_t nodes;
    size_t bytes;
    size_t height;
  };

  struct Open {
    Tree tree;
    YAML::anchor_t anchor;
    const Node* key = nullptr;  ///< Waits for its value.
  };

  bool in_map() const { return open_.back().tree.node->kind == Node::Kind::Map; }

  size_t offset(const YAML::Mark& mark) const {
    return std::min(static_cast<size_t>(mark.pos), text_.size());
  }

  size_t word_end(size_t at) const {
    return std::min(text_.find_first_of(" \t\n,]}", at), text_.size());
  }

  size_t skip_anchor(size_t at, YAML::anchor_t anchor) const {
    if (anchor == YAML::NullAnchor) return at;
    return std::min(text_.find_first_not_of(" \t\n", word_end(at)), text_.size());
  }

  /// yaml-cpp lets an open quote swallow the rest of the file.
  size_t quoted_size(size_t start) const {
    if (!starts_with_any(text_.substr(start), {"'", "\""})) return 1;
    const char quote = text_[start];
    for (size_t at = start + 1; at < text_.size(); ++at) {
      if (quote == '"' ? text_[at] == '\\' : text_.substr(at).starts_with("''")) {
        ++at;
      } else if (text_[at] == quote) {
        return at + 1 - start;
      }
    }
    throw Refusal{{start, 1}, "this quote is never closed"};
  }

  /// Ignoring a tag would turn `where: ! SMALL` into its opposite.
  void check_tag(size_t at, const std::string& tag) const {
    if (tag == "?" || tag.starts_with("tag:yaml.org,2002:")) return;
    if (tag == "!" && !text_.substr(at).starts_with('!')) return;
    throw Refusal{{at, word_end(at) - at},
                  "YAML tags are not supported",
                  "put text that starts with '!' in quotes; in 'where', write 'not'"};
  }

  void charge(Span span, size_t nodes, size_t bytes) {
    feeder_.note_progress();
    total_nodes_ += nodes;
    total_bytes_ += bytes;
    if (total_nodes_ <= kMaxNodes && total_bytes_ <= kMaxScalarBytes) return;
    const std::string limit = total_nodes_ > kMaxNodes
                                  ? counted(kMaxNodes, "value")
                                  : cat(std::to_string(kMaxScalarBytes / kMiB), " MiB of text");
    throw Refusal{span, cat("with its aliases expanded, the manifest passes the limit of ", limit)};
  }

  Node& create(Node::Kind kind, Span span) {
    charge(span, 1, 0);
    return nodes_.emplace_back(Node{kind, {span, &source_}});
  }

  void begin(Node::Kind kind, size_t at, const std::string& tag, YAML::anchor_t anchor) {
    if (open_.size() == kMaxNesting) throw too_deep(at);
    check_tag(at, tag);
    open_.push_back({{&create(kind, {at, 1}), 1, 0, 1}, anchor});
  }

  void end() {
    const Open closed = open_.back();
    open_.pop_back();
    finish(closed.tree, closed.anchor);
  }

  void finish(const Tree& tree, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) anchors_[anchor] = tree;
    if (open_.empty()) return finish_document(*tree.node);
    Open& parent = open_.back();
    parent.tree.nodes += tree.nodes;
    parent.tree.bytes += tree.bytes;
    parent.tree.height = std::max(parent.tree.height, tree.height + 1);
    if (!in_map()) {
      parent.tree.node->items.push_back(tree.node);
    } else if (parent.key != nullptr) {
      parent.tree.node->pairs.push_back({std::exchange(parent.key, nullptr), tree.node});
    } else if (tree.node->kind == Node::Kind::Scalar) {
      parent.key = tree.node;
    } else {
      throw Refusal{tree.node->span, "expected a name as the key"};
    }
  }

  void finish_document(const Node& node) {
    anchors_.clear();
    if (node.kind == Node::Kind::Null) return;
    if (root_ != nullptr) {
      throw Refusal{{document_, 3},
                    "a manifest is one YAML document, and a second one starts here",
                    "put every library under one 'libraries' key"};
    }
    root_ = &node;
  }

  /// Refuses duplicate keys, and replaces `<<` with the pairs that the map lacks.
  void resolve_keys(Node& map) const {
    llvm::SmallDenseMap<llvm::StringRef, const Node*, 16> keys;
    for (const Pair& pair : map.pairs) {
      const auto [first, added] = keys.try_emplace(pair.key->text, pair.key);
      if (added) continue;
      throw Refusal{pair.key->span, cat("duplicate key ", in_quotes(pair.key->text)),
                    cat("the first is on line ",
                        std::to_string(source_.line_number(first->second->span.offset)))};
    }
    const auto merge =
        std::ranges::find_if(map.pairs, [](const Pair& e) { return e.key->text == "<<"; });
    if (merge == map.pairs.end()) return;
    const Node* value = merge->value;
    std::vector<Pair> inherited;
    for (const Node* base : value->kind == Node::Kind::List ? value->items : std::vector{value}) {
      if (base->kind != Node::Kind::Map) {
        throw Refusal{merge->key->span, "'<<' takes a map or a list of maps"};
      }
      for (const Pair& pair : base->pairs) {
        if (keys.try_emplace(pair.key->text, pair.key).second) inherited.push_back(pair);
      }
    }
    map.pairs.insert(map.pairs.erase(merge), inherited.begin(), inherited.end());
  }

  const SourceText& source_;
  std::string_view text_;
  Feeder& feeder_;
  std::deque<Node>& nodes_;
  std::vector<Open> open_;
  std::unordered_map<YAML::anchor_t, Tree> anchors_;
  const Node* root_ = nullptr;
  size_t document_ = kNone;
  size_t total_nodes_ = 0;
  size_t total_bytes_ = 0;
};

/// yaml-cpp says what its parser met; this guesses what the user did.
std::string syntax_hint(const SourceText& source, size_t at, const std::string& message) {
  const Span span = source.line(at);
  const std::string_view line = source.text().substr(span.offset, span.size);
  if (contains(line.substr(0, line.find_first_not_of(" \t")), "\t")) {
    return "indent with spaces, not tabs";
  }
  // The parser often trips only on the line after one of these.
  const size_t odd_space = source.text().rfind("\xC2\xA0", span.offset + span.size);
  if (odd_space != kNone && source.line_number(odd_space) + 1 >= source.line_number(at)) {
    return cat("line ", std::to_string(source.line_number(odd_space)),
               " has a no-break space; use a plain one");
  }
  if (contains_any(message, {"alias", "anchor"})) {
    return "'*' starts an alias, so put a glob that starts with it in quotes";
  }
  if (contains(message, "flow")) {
    return "close each '[' and '{'; between them, quote text that holds any of [ ] { } ? ,";
  }
  if (contains(message, "escape")) return "in single quotes a backslash stands for itself";
  return "check the indentation, and quote text that holds ': ' or starts with punctuation";
}

}  // namespace

const Node* Node::find(std::string_view key) const {
  for (const Pair& pair : pairs) {
    if (pair.key->text == key) return pair.value->kind == Kind::Null ? nullptr : pair.value;
  }
  return nullptr;
}

Expected<const Node*> parse_yaml(const SourceText& source, std::deque<Node>& nodes) {
  if (const std::optional<size_t> at = place_of_excess_value(source.text(), kMaxNodes))
    return source.error({*at, 1},
                        cat("the manifest passes the limit of ", counted(kMaxNodes, "value")));
  Feeder feeder(source.text());
  TreeBuilder builder(source, feeder, nodes);
  try {
    std::istream stream(&feeder);
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) continue;
  } catch (const Refusal& refusal) {
    return source.error(refusal.span, refusal.message, refusal.hint);
  } catch (const YAML::Exception& error) {
    const size_t at = std::min(static_cast<size_t>(error.mark.pos), source.text().size());
    return source.error({at, 1}, cat("invalid YAML: ", error.msg),
                        syntax_hint(source, at, error.msg));
  }
  if (builder.root() == nullptr) {
    return source.error({}, "the manifest is empty",
                        "it needs 'libraries'; 'kninja init' writes an example");
  }
  return builder.root();
}

}  // namespace kninja::manifest

// Takes typed values out of a manifest's nodes, with a located error for each way to be wrong.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "driver/manifest/budget.h"
#include "driver/manifest/yaml.h"
#include "rules/spec/roots.h"

namespace kninja::manifest {

/// Throughout, `what` names a value in messages: "'flags'", "a kernel".
class Reader {
 public:
  Reader(Roots roots, bool needs_files) : roots_(std::move(roots)), needs_files_(needs_files) {}

  const std::string& root() const { return roots_.root; }
  const Roots& roots() const { return roots_; }
  bool needs_files() const { return needs_files_; }

  Error error(const Node& node, std::string_view message, std::string_view hint = "") const {
    return node.span.source->error(node.span, message, hint);
  }
  /// Puts an error that has no place at `node`, with its second line as the hint. A SpanError's
  /// caret lands inside the scalar.
  Error locate(const Node& node, Error error) const;
  template <class T>
  Expected<T> locate(const Node& node, Expected<T> result) const {
    if (!result) return locate(node, result.takeError());
    return result;
  }
  /// "the first is on line 7".
  std::string first_at(const Node& node) const;

  Error expect(const Node& node, Node::Kind kind, std::string_view what) const;
  /// A map whose keys are all among `keys`.
  Error expect_keys(const Node& node, const Strings& keys, std::string_view what) const;
  Error unknown_key(const Node& key, const Strings& keys) const;

  /// A scalar that is not empty.
  Expected<std::string> text(const Node& node, std::string_view what) const;
  /// Likewise for a key of a map, which may be absent.
  Expected<std::string> text_or_empty(const Node& map, std::string_view key) const;
  Expected<std::string> identifier(const Node& node, std::string_view what) const;
  /// The place of a scalar in `choices`.
  Expected<size_t> choice(const Node& node, const Strings& choices, std::string_view what) const;
  /// Likewise for a key of a map, into an enum or a bool. If the key is absent, `value` stays.
  template <class T>
  Error choose(const Node& map, std::string_view key, const Strings& choices, T& value) const {
    if (const Node* node = map.find(key)) {
      KNINJA_ASSIGN(const size_t index, choice(*node, choices, key));
      value = static_cast<T>(index);
    }
    return Error::success();
  }
  /// A boolean in any of YAML's spellings. Null is false.
  Expected<bool> is_on(const Node* node, std::string_view what) const;
  /// A list of scalars that are not empty, or a lone one. Null gives none.
  Expected<std::vector<const Node*>> scalars(const Node* node, std::string_view what) const;

  /// Counts memory that the spec is about to take because of `node`.
  Error charge(const Node& node, size_t bytes, Budget& budget) const;
  /// Likewise for the work of evaluating an expression.
  Error charge_steps(const Node& node, size_t steps, Budget& budget) const;

 private:
  Roots roots_;
  bool needs_files_;
};

/// A list's items. Any other node is a list of one, and null a list of none.
std::vector<const Node*> as_list(const Node* node);

}  // namespace kninja::manifest

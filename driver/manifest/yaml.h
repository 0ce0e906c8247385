// YAML as a tree that knows where each value stands. yaml-cpp's own tree is slower, hides
// duplicate keys, has no merge keys and puts no bound on aliases, so this one is built from events.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "driver/manifest/source_text.h"

namespace kninja::manifest {

inline constexpr const char* kNulRefusal = "a value cannot hold a NUL character";

/// The nodes of one tree may come from several texts, as those of a program's Spec do.
struct TextSpan : Span {
  const SourceText* source = nullptr;
};

struct Node;

struct Pair {
  const Node* key;  ///< A scalar.
  const Node* value;
};

/// An alias is a second pointer to its anchor's node. Merge keys are already applied.
struct Node {
  enum class Kind : uint8_t { Null, Scalar, List, Map };

  Kind kind = Kind::Null;
  TextSpan span;       ///< What an error underlines.
  std::string text;    ///< A scalar as spelt, never converted: UTF-8 if from a file, with no NUL.
  bool plain = false;  ///< A scalar without quotes, which YAML may take for a boolean.
  std::vector<const Node*> items;
  std::vector<Pair> pairs;

  /// The value of a map's key. A key without a value counts as absent.
  const Node* find(std::string_view key) const;
};

/// Parses the one document of `source` into `nodes` and returns its root, which is not null.
Expected<const Node*> parse_yaml(const SourceText& source, std::deque<Node>& nodes);

}  // namespace kninja::manifest

#include "driver/manifest/reader.h"

#include <array>

namespace kninja::manifest {
namespace {

std::string_view describe(Node::Kind kind) {
  constexpr std::array<std::string_view, 4> kNames = {"nothing", "a single value", "a list",
                                                      "a map"};
  return kNames.at(static_cast<size_t>(kind));
}

/// Where a part of a scalar's value stands in the file. Quoting, escapes and folding only add
/// characters or change white space, so the value's other characters appear there in order.
Span span_in_file(std::string_view file, const Node& scalar, Span part) {
  size_t next = scalar.span.offset;
  if (!scalar.plain) {
    const bool block = starts_with_any(file.substr(next), {"|", ">"});
    next = block ? file.find('\n', next) : next + 1;
  }
  size_t start = std::string_view::npos;
  for (size_t i = 0; i < std::min(part.offset + part.size, scalar.text.size()); ++i) {
    if (trim(std::string_view(scalar.text).substr(i, 1)).empty()) continue;
    const size_t at = file.find(scalar.text[i], next);
    if (at == std::string_view::npos) return scalar.span;
    if (i >= part.offset) start = std::min(start, at);
    next = at + 1;
  }
  return start == std::string_view::npos ? Span{next, 1} : Span{start, next - start};
}

}  // namespace

Error Reader::locate(const Node& node, Error error) const {
  const SourceText& source = *node.span.source;
  return llvm::handleErrors(
      std::move(error),
      [&](const SpanError& fault) {
        return source.error(span_in_file(source.text(), node, fault.span), fault.message(),
                            fault.hint);
      },
      [&](const llvm::ErrorInfoBase& fault) {
        const std::string text = fault.message();
        const auto [message, hint] = llvm::StringRef(text).split('\n');
        return source.error(node.span, message, hint);
      });
}

std::string Reader::first_at(const Node& node) const {
  const SourceText& source = *node.span.source;
  if (!source.is_file()) return "the first is in " + source.path();
  return cat("the first is on line ", std::to_string(source.line_number(node.span.offset)));
}

Error Reader::expect(const Node& node, Node::Kind kind, std::string_view what) const {
  if (node.kind == kind) return Error::success();
  std::string_view hint;
  if (kind == Node::Kind::Scalar && node.kind != Node::Kind::Null) {
    hint = "put text in quotes if it holds ': ' or starts with a bracket";
  } else if (kind == Node::Kind::Map) {
    hint = "write 'key: value' pairs, with a space after each colon";
  }
  return error(
      node, cat("expected ", describe(kind), " for ", what, ", found ", describe(node.kind)), hint);
}

Error Reader::expect_keys(const Node& node, const Strings& keys, std::string_view what) const {
  KNINJA_TRY(expect(node, Node::Kind::Map, what));
  for (const Pair& pair : node.pairs) {
    if (std::ranges::find(keys, pair.key->text) == keys.end()) return unknown_key(*pair.key, keys);
  }
  return Error::success();
}

Error Reader::unknown_key(const Node& key, const Strings& keys) const {
  return error(key, cat("unknown key ", in_quotes(key.text)), suggestion(key.text, keys));
}

Expected<std::string> Reader::text(const Node& node, std::string_view what) const {
  KNINJA_TRY(expect(node, Node::Kind::Scalar, what));
  if (node.text.empty()) return error(node, cat(what, " cannot be empty"));
  return node.text;
}

Expected<std::string> Reader::text_or_empty(const Node& map, std::string_view key) const {
  const Node* node = map.find(key);
  return node == nullptr ? "" : text(*node, in_quotes(key));
}

Expected<std::string> Reader::identifier(const Node& node, std::string_view what) const {
  KNINJA_ASSIGN(std::string name, text(node, what));
  if (is_identifier(name)) return name;
  return error(node, cat(what, " must be a C identifier, and ", in_quotes(name), " is not"),
               "use letters, digits and '_', and do not start with a digit");
}

Expected<size_t> Reader::choice(const Node& node, const Strings& choices,
                                std::string_view what) const {
  KNINJA_ASSIGN(const std::string name, text(node, in_quotes(what)));
  const auto found = std::ranges::find(choices, name);
  if (found != choices.end()) return static_cast<size_t>(found - choices.begin());
  return error(node, cat("unknown ", what, " ", in_quotes(name)), suggestion(name, choices));
}

Expected<bool> Reader::is_on(const Node* node, std::string_view what) const {
  if (node == nullptr) return false;
  if (const std::optional<bool> value = parse_switch(node->text)) return *value;
  KNINJA_ASSIGN(const size_t index, choice(*node, {"false", "true"}, what));
  return index == 1;
}

Expected<std::vector<const Node*>> Reader::scalars(const Node* node, std::string_view what) const {
  if (node != nullptr && node->kind == Node::Kind::Map) {
    return expect(*node, Node::Kind::List, what);
  }
  std::vector<const Node*> items = as_list(node);
  for (const Node* item : items) KNINJA_TRY(text(*item, cat("an item of ", what)).takeError());
  return items;
}

Error Reader::charge(const Node& node, size_t bytes, Budget& budget) const {
  budget.spec_bytes += bytes;
  if (budget.spec_bytes <= kMaxSpecBytes) return Error::success();
  return error(node, cat("with their variants and options written out, the kernels pass the ",
                         "limit of ", std::to_string(kMaxSpecBytes / kMiB), " MiB"));
}

Error Reader::charge_steps(const Node& node, size_t steps, Budget& budget) const {
  budget.expression_steps += steps;
  if (budget.expression_steps <= kMaxExpressionSteps) return Error::success();
  return error(
      node,
      cat("the manifest's expressions pass the limit of ", counted(kMaxExpressionSteps, "step")),
      "each costs its length for every combination; shorten it, or the lists of values");
}

std::vector<const Node*> as_list(const Node* node) {
  if (node == nullptr || node->kind == Node::Kind::Null) return {};
  return node->kind == Node::Kind::List ? node->items : std::vector{node};
}

}  // namespace kninja::manifest

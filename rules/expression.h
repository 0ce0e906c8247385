// The language of `where`: Python's syntax and Python's integer arithmetic, on 64 bits.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "toolchains/error.h"
#include "toolchains/text.h"

namespace kninja {

/// Bounds the height of a tree, so that whatever walks one may recurse.
inline constexpr size_t kMaxExpressionDepth = 100;

/// A range of bytes in a text.
struct Span {
  size_t offset = 0;
  size_t size = 0;
};

/// A fault at one place in an expression or a pattern. The caller knows where that text stands.
class SpanError : public llvm::ErrorInfo<SpanError> {
 public:
  static char ID;  // NOLINT(readability-identifier-naming): llvm::ErrorInfo requires this name.

  SpanError(Span span, std::string message, std::string hint)
      : span(span), what(std::move(message)), hint(std::move(hint)) {}

  void log(llvm::raw_ostream& out) const override;
  std::error_code convertToErrorCode() const override;

  Span span;
  std::string what;
  std::string hint;  ///< What to do about it, or empty.
};

Error span_error(Span span, std::string message, std::string hint = "");

/// The user's text as a message shows it: in single quotes, on one line, clipped if long.
std::string in_quotes(std::string_view text);
/// The candidate that `word` is most likely a misspelling of, if one is close.
std::optional<std::string> closest(std::string_view word, const Strings& candidates);
/// "did you mean 'x'?" if a candidate is close, else "expected one of: x, y".
std::string suggestion(std::string_view word, const Strings& candidates);

/// As in Python, True and False are 1 and 0. Tuples are lists.
struct Value {
  enum class Type : uint8_t { Integer, String, List };

  Type type = Type::Integer;
  int64_t integer = 0;
  std::string_view string;  ///< Points into the expression, or into a variant's spelling.
  std::vector<Value> items;

  /// What a macro's text stands for: an integer (as C reads it), true or false, or else a string.
  static Value from_spelling(std::string_view text);

  bool truthy() const { return integer != 0 || !string.empty() || !items.empty(); }
  bool operator==(const Value& other) const;
};

// clang-format off
enum class Op : uint8_t {
  Integer, String, Variable, List,
  Or, And, Not,
  Chain, Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual, In, NotIn,
  BitOr, BitXor, BitAnd, ShiftLeft, ShiftRight, Add, Subtract, Multiply, FloorDivide, Modulo, Power,
  Negate, Plus, Invert,
  Min, Max, CeilDiv, NextPowerOf2, IsPowerOf2,
};
// clang-format on

/// A node of the tree. Or, And, Min and Max take any number of operands. Every comparison is a
/// Chain: `a < b <= c` is Chain(a, Less(b), LessEqual(c)).
struct Expression {
  Op op = Op::Integer;
  Span span;            ///< The token that errors point at.
  int64_t integer = 0;  ///< An Integer's value, or a Variable's index.
  std::string string;
  std::vector<Expression> operands;
  size_t height = 1;
};

/// `variables` are the names that the text may use. Every error is a SpanError.
Expected<Expression> parse_expression(std::string_view text, const Strings& variables);

/// `variables` has a value for each name that the parser was given. Every error is a SpanError.
Expected<Value> evaluate(const Expression& expression, const std::vector<Value>& variables);

}  // namespace kninja

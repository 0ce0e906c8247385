// The language of `where`, `when` and guards: Python's syntax and Python's integer arithmetic, on
// 64 bits.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rules/spec/span_error.h"

namespace kninja {

/// Bounds the height of a tree, so that whatever walks one may recurse.
inline constexpr size_t kMaxExpressionDepth = 100;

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

/// Decimal, 0x, 0b, 0o or C's octal, with an optional '-'.
std::optional<int64_t> parse_integer(std::string_view text);

/// `variables` are the names that the text may use. Every error is a SpanError.
Expected<Expression> parse_expression(std::string_view text, const Strings& variables);

/// Lets the text use any name. Those that `variables` lacks are added to it.
Expected<Expression> parse_open_expression(std::string_view text, Strings& variables);

/// `variables` has a value for each name that the parser was given. Every error is a SpanError.
Expected<Value> evaluate(const Expression& expression, const std::vector<Value>& variables);

}  // namespace kninja

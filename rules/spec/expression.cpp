#include "rules/spec/expression.h"

#include <bit>

namespace kninja {
namespace {

Value number(int64_t integer) { return {Value::Type::Integer, integer}; }
Value boolean(bool truth) { return number(truth ? 1 : 0); }

std::string describe(const Value& value) {
  if (value.type == Value::Type::List) return "a list";
  if (value.type == Value::Type::String) return cat("the string ", in_quotes(value.string));
  return cat("the number ", std::to_string(value.integer));
}

Expected<bool> compare(const Expression& link, const Value& a, const Value& b) {
  if (link.op == Op::Equal || link.op == Op::NotEqual) return (a == b) == (link.op == Op::Equal);
  if (link.op == Op::In || link.op == Op::NotIn) {
    const bool strings = a.type == Value::Type::String && b.type == Value::Type::String;
    if (!strings && b.type != Value::Type::List) {
      return span_error(link.span, cat("cannot look for ", describe(a), " in ", describe(b)),
                        "write a list, such as [64, 128]");
    }
    const bool found = strings ? contains(b.string, a.string)
                               : std::find(b.items.begin(), b.items.end(), a) != b.items.end();
    return found == (link.op == Op::In);
  }
  if (a.type != b.type || a.type == Value::Type::List) {
    return span_error(link.span, cat("cannot order ", describe(a), " and ", describe(b)));
  }
  const auto order =
      a.type == Value::Type::String ? a.string <=> b.string : a.integer <=> b.integer;
  if (std::is_eq(order)) return link.op == Op::LessEqual || link.op == Op::GreaterEqual;
  return std::is_lt(order) == (link.op == Op::Less || link.op == Op::LessEqual);
}

/// Holds the result of any one operation on two 64-bit integers, so overflow is checked once.
using Wide = __int128;

bool fits(Wide value) { return value == static_cast<int64_t>(value); }

Wide floor_divide(Wide a, Wide b) { return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0); }

Wide power(Wide base, Wide exponent) {
  // Past 64, the result either overflows or depends only on whether the exponent is odd.
  if (exponent > 64) exponent = 64 + exponent % 2;
  Wide result = 1;
  for (; exponent > 0 && fits(result); --exponent) result *= base;
  return result;
}

Wide apply(Op op, Wide a, Wide b) {
  // clang-format off
  switch (op) {
    case Op::BitOr:        return a | b;
    case Op::BitXor:       return a ^ b;
    case Op::BitAnd:       return a & b;
    case Op::ShiftLeft:    return a * (Wide{1} << std::min<Wide>(b, 64));
    case Op::ShiftRight:   return a >> std::min<Wide>(b, 64);
    case Op::Add:          return a + b;
    case Op::Subtract:     return a - b;
    case Op::Multiply:     return a * b;
    case Op::FloorDivide:  return floor_divide(a, b);
    case Op::Modulo:       return a - floor_divide(a, b) * b;
    case Op::Power:        return power(a, b);
    case Op::Negate:       return -a;
    case Op::Invert:       return ~a;
    case Op::Min:          return std::min(a, b);
    case Op::Max:          return std::max(a, b);
    case Op::CeilDiv:      return -floor_divide(-a, b);
    case Op::NextPowerOf2: return a <= 1 ? 1 : std::bit_ceil(static_cast<uint64_t>(a));
    case Op::IsPowerOf2:   return a > 0 && (a & (a - 1)) == 0 ? 1 : 0;
    default:               return a;
  }
  // clang-format on
}

Expected<int64_t> checked(const Expression& node, int64_t a, int64_t b) {
  const Op op = node.op;
  if (b == 0 && (op == Op::FloorDivide || op == Op::Modulo || op == Op::CeilDiv)) {
    return span_error(node.span, "division by zero");
  }
  if (b < 0 && op == Op::Power) return span_error(node.span, "negative exponent");
  if (b < 0 && (op == Op::ShiftLeft || op == Op::ShiftRight)) {
    return span_error(node.span, "negative shift count");
  }
  const Wide result = apply(op, a, b);
  if (!fits(result)) return span_error(node.span, "the result overflows a 64-bit integer");
  return static_cast<int64_t>(result);
}

Expected<Value> arithmetic(const Expression& node, const std::vector<Value>& variables) {
  int64_t result = 0;
  for (size_t i = 0; i < node.operands.size(); ++i) {
    KNINJA_ASSIGN(const Value value, evaluate(node.operands[i], variables));
    if (value.type != Value::Type::Integer) {
      return span_error(node.span, cat("expected a number, found ", describe(value)));
    }
    if (i == 0) result = value.integer;
    if (i > 0 || node.operands.size() == 1) {
      KNINJA_ASSIGN(result, checked(node, result, value.integer));
    }
  }
  return number(result);
}

}  // namespace

Value Value::from_spelling(std::string_view text) {
  if (text == "true" || text == "false") return boolean(text == "true");
  const std::optional<int64_t> integer = parse_integer(text.substr(text.starts_with('+') ? 1 : 0));
  return integer ? number(*integer) : Value{Type::String, 0, text};
}

// Not defaulted: clang 14 crashes on a defaulted comparison of a recursive type.
bool Value::operator==(const Value& other) const {
  return type == other.type && integer == other.integer && string == other.string &&
         items == other.items;
}

Expected<Value> evaluate(const Expression& expression, const std::vector<Value>& variables) {
  const std::vector<Expression>& operands = expression.operands;
  switch (expression.op) {
    case Op::Integer:
      return number(expression.integer);
    case Op::String:
      return Value{Value::Type::String, 0, expression.string};
    case Op::Variable:
      return variables[static_cast<size_t>(expression.integer)];
    case Op::List: {
      Value list{Value::Type::List};
      for (const Expression& operand : operands) {
        KNINJA_ASSIGN(list.items.emplace_back(), evaluate(operand, variables));
      }
      return list;
    }
    case Op::Or:
    case Op::And:
    case Op::Not: {
      Value value;
      for (const Expression& operand : operands) {
        KNINJA_ASSIGN(value, evaluate(operand, variables));
        if (value.truthy() == (expression.op == Op::Or)) break;
      }
      return expression.op == Op::Not ? boolean(!value.truthy()) : value;
    }
    case Op::Chain: {
      KNINJA_ASSIGN(Value left, evaluate(operands[0], variables));
      for (size_t i = 1; i < operands.size(); ++i) {
        KNINJA_ASSIGN(Value right, evaluate(operands[i].operands[0], variables));
        KNINJA_ASSIGN(const bool holds, compare(operands[i], left, right));
        if (!holds) return boolean(false);
        left = std::move(right);
      }
      return boolean(true);
    }
    default:
      return arithmetic(expression, variables);
  }
}

}  // namespace kninja

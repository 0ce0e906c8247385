#include "rules/expression.h"

#include <llvm/ADT/StringRef.h>

#include <array>
#include <bit>

namespace kninja {
namespace {

/// How tightly an operator binds, loosest first.
enum Level : uint8_t {
  kOr,
  kAnd,
  kNot,
  kCompare,
  kBitOr,
  kBitXor,
  kBitAnd,
  kShift,
  kSum,
  kProduct,
  kUnary,
  kPower
};

struct Infix {
  std::string_view text;
  Op op;
  Level level;
};

// clang-format off
constexpr std::array<Infix, 21> kInfixes = {{
    {"or", Op::Or, kOr},              {"and", Op::And, kAnd},
    {"in", Op::In, kCompare},         {"not", Op::NotIn, kCompare},
    {"==", Op::Equal, kCompare},      {"!=", Op::NotEqual, kCompare},
    {"<", Op::Less, kCompare},        {"<=", Op::LessEqual, kCompare},
    {">", Op::Greater, kCompare},     {">=", Op::GreaterEqual, kCompare},
    {"|", Op::BitOr, kBitOr},         {"^", Op::BitXor, kBitXor},
    {"&", Op::BitAnd, kBitAnd},
    {"<<", Op::ShiftLeft, kShift},    {">>", Op::ShiftRight, kShift},
    {"+", Op::Add, kSum},             {"-", Op::Subtract, kSum},
    {"*", Op::Multiply, kProduct},    {"//", Op::FloorDivide, kProduct},
    {"%", Op::Modulo, kProduct},      {"**", Op::Power, kPower},
}};
// clang-format on

struct Function {
  std::string_view name;
  Op op;
  size_t arity;  ///< 0 for one or more.
};

constexpr std::array<Function, 5> kFunctions = {{{"min", Op::Min, 0},
                                                 {"max", Op::Max, 0},
                                                 {"ceildiv", Op::CeilDiv, 2},
                                                 {"next_power_of_2", Op::NextPowerOf2, 1},
                                                 {"is_power_of_2", Op::IsPowerOf2, 1}}};

/// Decimal, 0x, 0b, 0o or C's octal, with an optional '-'.
std::optional<int64_t> parse_integer(std::string_view text) {
  if (text.ends_with('_') || contains(text, "__") || starts_with_any(text, {"_", "-_"})) return {};
  int64_t value = 0;
  const std::string digits = llvm::StringRef(replace_all(text, "_", "")).lower();
  if (llvm::StringRef(digits).getAsInteger(0, value)) return std::nullopt;
  return value;
}

std::string hint_for_token(std::string_view token) {
  if (token == "&&" || token == "AND") return "write 'and'";
  if (token == "||" || token == "OR") return "write 'or'";
  if (token == "!") return "write 'not'";
  if (token == "=" || token == "is") return "write '==' to compare";
  if (token == "/") return "write '//' to divide integers";
  return "";
}

class Parser {
 public:
  Parser(std::string_view text, const Strings& variables) : text_(text), variables_(variables) {
    advance();
  }

  Expected<Expression> parse() {
    KNINJA_ASSIGN(Expression tree, expression(kOr, 1));
    if (!token().empty()) return unexpected("an operator");
    return tree;
  }

 private:
  /// Empty at the end of the text.
  std::string_view token() const { return text_.substr(span_.offset, span_.size); }

  void advance() {
    const size_t start =
        std::min(text_.find_first_not_of(" \t\r\n", span_.offset + span_.size), text_.size());
    const std::string_view rest = text_.substr(start);
    const auto in_word = [&](char c) {
      return is_word_char(c) || static_cast<unsigned char>(c) >= 0x80 ||
             (c == '.' && is_digit(rest[0]));
    };
    size_t size = 0;
    while (size < rest.size() && in_word(rest[size])) ++size;
    if (starts_with_any(rest, {"'", "\""})) {
      for (size = 1; size < rest.size() && rest[size] != rest[0];)
        size += rest[size] == '\\' ? 2 : 1;
      ++size;
    } else if (size == 0) {
      const bool pair =
          starts_with_any(rest, {"==", "!=", "<=", ">=", "<<", ">>", "//", "**", "&&", "||"});
      size = pair ? 2 : 1;
    }
    span_ = {start, std::min(size, rest.size())};
  }

  bool accept(std::string_view text) {
    if (token() != text) return false;
    advance();
    return true;
  }

  Error unexpected(std::string_view wanted) const {
    const std::string found = token().empty() ? "the end of the expression" : in_quotes(token());
    return span_error(span_, cat("expected ", wanted, ", found ", found), hint_for_token(token()));
  }

  static Error too_deep(Span span) {
    return span_error(span, cat("the expression is more than ", std::to_string(kMaxExpressionDepth),
                                " levels deep"));
  }

  static Error adopt(Expression& parent, Expression operand) {
    parent.height = std::max(parent.height, operand.height + 1);
    parent.operands.push_back(std::move(operand));
    return parent.height > kMaxExpressionDepth ? too_deep(parent.span) : Error::success();
  }

  Error parse_operand(Expression& parent, int level, size_t depth) {
    KNINJA_ASSIGN(Expression operand, expression(level, depth + 1));
    return adopt(parent, std::move(operand));
  }

  /// Reads operators that bind at least as tightly as `level`.
  Expected<Expression> expression(int level, size_t depth) {
    if (depth > kMaxExpressionDepth) return too_deep(span_);
    KNINJA_ASSIGN(Expression left, prefix(level, depth));
    // `left` may have come from parentheses, and `(a < b) < c` is no chain.
    for (bool extensible = false;; extensible = true) {
      const auto* infix = std::ranges::find(kInfixes, token(), &Infix::text);
      if (infix == kInfixes.end() || infix->level < level) return left;
      const Span span = span_;
      advance();
      if (infix->op == Op::NotIn && !accept("in")) return unexpected("'in' after 'not'");

      const Op op = infix->level == kCompare ? Op::Chain : infix->op;
      if (!extensible || left.op != op || infix->level > kCompare) {
        Expression parent{op, span};
        KNINJA_TRY(adopt(parent, std::move(left)));
        left = std::move(parent);
      }
      if (op == Op::Chain) {
        Expression link{infix->op, span};
        KNINJA_TRY(parse_operand(link, kCompare + 1, depth));
        KNINJA_TRY(adopt(left, std::move(link)));
      } else {
        KNINJA_TRY(parse_operand(left, op == Op::Power ? kUnary : infix->level + 1, depth));
      }
    }
  }

  Expected<Expression> prefix(int level, size_t depth) {
    const std::string_view first = token();
    if (is_one_of(first, {"-", "+", "~"}) || (first == "not" && level <= kNot)) {
      Expression node{Op::Not, span_};
      if (first == "-") node.op = Op::Negate;
      if (first == "+") node.op = Op::Plus;
      if (first == "~") node.op = Op::Invert;
      advance();
      KNINJA_TRY(parse_operand(node, node.op == Op::Not ? kNot : kUnary, depth));
      return node;
    }
    if (first == "(" || first == "[") {
      Expression list{Op::List, span_};
      advance();
      KNINJA_ASSIGN(const bool has_comma, items(list, first == "(" ? ")" : "]", depth));
      if (first == "(" && list.operands.size() == 1 && !has_comma) {
        return std::move(list.operands[0]);
      }
      return list;
    }
    if (starts_with_any(first, {"'", "\""})) return string();
    if (!first.empty() && is_digit(first[0])) return integer();
    if (is_identifier(first) && !is_one_of(first, {"and", "or", "not", "in"})) return name(depth);
    return unexpected("a value");
  }

  /// Returns whether there was a comma, which tells a tuple from parentheses.
  Expected<bool> items(Expression& parent, std::string_view close, size_t depth) {
    bool has_comma = false;
    while (!accept(close)) {
      KNINJA_TRY(parse_operand(parent, kOr, depth));
      if (token() == close) continue;
      if (!accept(",")) return unexpected(in_quotes(close));
      has_comma = true;
    }
    return has_comma;
  }

  Expected<Expression> string() {
    const std::string_view text = token();
    Expression node{Op::String, span_};
    size_t i = 1;
    for (; i < text.size() && text[i] != text[0]; ++i) {
      if (text[i] == '\\' && i + 1 < text.size() && !contains("\\'\"", text.substr(++i, 1))) {
        return span_error({span_.offset + i - 1, 2}, "only a quote or a backslash can be escaped");
      }
      node.string += text[i];
    }
    if (i == text.size()) return span_error(span_, "this string has no closing quote");
    advance();
    return node;
  }

  Expected<Expression> integer() {
    const std::string_view text = token();
    const std::optional<int64_t> value = parse_integer(text);
    if (!value) return span_error(span_, cat(in_quotes(text), " is not a 64-bit integer"));
    if (*value != 0 && text[0] == '0' && (is_digit(text[1]) || text[1] == '_')) {
      return span_error(span_, "an integer cannot start with 0", "write 0o for octal");
    }
    Expression node{Op::Integer, span_, *value};
    advance();
    return node;
  }

  Expected<Expression> name(size_t depth) {
    const std::string_view text = token();
    const Span span = span_;
    advance();
    if (accept("(")) return call(text, span, depth);
    const auto variable = std::find(variables_.begin(), variables_.end(), text);
    if (variable != variables_.end()) {
      return Expression{Op::Variable, span, variable - variables_.begin()};
    }
    if (is_one_of(text, {"True", "true"})) return Expression{Op::Integer, span, 1};
    if (is_one_of(text, {"False", "false"})) return Expression{Op::Integer, span, 0};
    std::string hint = suggestion(text, variables_);
    if (!hint.empty() && !closest(text, variables_)) hint += "; a string needs quotes";
    return span_error(span, cat("unknown name ", in_quotes(text)), hint);
  }

  Expected<Expression> call(std::string_view name, Span span, size_t depth) {
    const auto* function = std::ranges::find(kFunctions, name, &Function::name);
    if (function == kFunctions.end()) {
      Strings names;
      for (const Function& known : kFunctions) names.emplace_back(known.name);
      return span_error(span, cat("unknown function ", in_quotes(name)), suggestion(name, names));
    }
    Expression node{function->op, span};
    KNINJA_TRY(items(node, ")", depth).takeError());
    if (function->arity == 0 && node.operands.size() == 1 && node.operands[0].op == Op::List) {
      std::vector<Expression> operands = std::move(node.operands[0].operands);
      node.operands = std::move(operands);
    }
    if (function->arity == 0 ? node.operands.empty() : node.operands.size() != function->arity) {
      const std::string wanted =
          function->arity == 0 ? "at least 1 argument" : counted(function->arity, "argument");
      return span_error(span, cat(name, " takes ", wanted));
    }
    return node;
  }

  std::string_view text_;
  const Strings& variables_;
  Span span_;
};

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

char SpanError::ID = 0;

void SpanError::log(llvm::raw_ostream& out) const { out << what; }

std::error_code SpanError::convertToErrorCode() const { return llvm::inconvertibleErrorCode(); }

Error span_error(Span span, std::string message, std::string hint) {
  return llvm::make_error<SpanError>(span, std::move(message), std::move(hint));
}

std::string in_quotes(std::string_view text) {
  constexpr size_t kMaxShown = 200;
  std::string shown = "'";
  for (const char c : text) {
    if (shown.size() > kMaxShown && (c & 0xC0) != 0x80) return shown + "...'";
    shown += static_cast<unsigned char>(c) < ' ' ? '?' : c;
  }
  return shown + "'";
}

std::optional<std::string> closest(std::string_view word, const Strings& candidates) {
  constexpr size_t kMaxLength = 256;  // The distance costs the product of the lengths.
  if (word.empty() || word.size() > kMaxLength) return std::nullopt;
  const std::string lower = llvm::StringRef(word).lower();
  size_t best = std::min((word.size() + 2) / 3 + 1, word.size());
  std::optional<std::string> found;
  for (const std::string& candidate : candidates) {
    if (candidate.size() > kMaxLength) continue;
    const std::string other = llvm::StringRef(candidate).lower();
    size_t distance = llvm::StringRef(lower).edit_distance(other);
    // Two swapped letters are one slip.
    if (distance == 2 && std::ranges::is_permutation(lower, other)) distance = 1;
    if (distance >= best) continue;
    best = distance;
    found = candidate;
  }
  return found;
}

std::string suggestion(std::string_view word, const Strings& candidates) {
  if (const auto near = closest(word, candidates)) return cat("did you mean '", *near, "'?");
  return candidates.empty() ? "" : cat("expected one of: ", join(candidates, ", "));
}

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

Expected<Expression> parse_expression(std::string_view text, const Strings& variables) {
  return Parser(text, variables).parse();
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

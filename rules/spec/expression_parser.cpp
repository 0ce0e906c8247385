// Text to tree.
#include <llvm/ADT/StringRef.h>

#include <array>

#include "rules/spec/expression.h"

namespace kninja {
namespace {

constexpr size_t kMaxOpenNames = 1024;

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
  /// `open` is `variables` if new names are to be added there, or else null.
  Parser(std::string_view text, const Strings& variables, Strings* open)
      : text_(text), variables_(variables), open_(open) {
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
    if (open_ != nullptr) {
      if (open_->size() == kMaxOpenNames)
        return span_error(span,
                          cat("the expression has more than ", counted(kMaxOpenNames, "name")));
      open_->emplace_back(text);
      return Expression{Op::Variable, span, std::ssize(*open_) - 1};
    }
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
  Strings* open_;
  Span span_;
};

}  // namespace

std::optional<int64_t> parse_integer(std::string_view text) {
  if (text.ends_with('_') || contains(text, "__") || starts_with_any(text, {"_", "-_"})) return {};
  int64_t value = 0;
  const std::string digits = llvm::StringRef(replace_all(text, "_", "")).lower();
  if (llvm::StringRef(digits).getAsInteger(0, value)) return std::nullopt;
  return value;
}

Expected<Expression> parse_expression(std::string_view text, const Strings& variables) {
  return Parser(text, variables, nullptr).parse();
}

Expected<Expression> parse_open_expression(std::string_view text, Strings& variables) {
  return Parser(text, variables, &variables).parse();
}

}  // namespace kninja

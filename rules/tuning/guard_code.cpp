#include "rules/tuning/guard_code.h"

namespace kninja {
namespace {

/// What is known of a value while the code is written. Only integers can wait until it runs.
struct Operand {
  Value value;
  std::string code;            ///< A variable that holds it, or empty if `value` does.
  std::vector<Operand> items;  ///< A list's.

  bool is_integer() const { return value.type == Value::Type::Integer; }
  bool is_known() const { return code.empty() && std::ranges::all_of(items, &Operand::is_known); }
  std::string text() const { return code.empty() ? integer_code(value.integer) : code; }
};

Operand known(int64_t integer) { return {{Value::Type::Integer, integer}}; }

Operand truth_of(const Operand& operand) {
  return operand.is_integer() ? operand : known(operand.value.truthy() ? 1 : 0);
}

/// Evaluates one node on these operands. One that is not known counts as 0, which still shows wrong
/// types.
Expected<Value> evaluate_node(Op op, Span span, const std::vector<Operand>& operands,
                              Op link = Op::Chain) {
  Expression node{op, span};
  std::vector<Value> values;
  for (const Operand& operand : operands) {
    Expression variable{Op::Variable, span, std::ssize(values)};
    node.operands.push_back(
        op == Op::Chain && !values.empty() ? Expression{link, span, 0, "", {variable}} : variable);
    values.push_back(operand.value);
  }
  return evaluate(node, values);
}

class GuardWriter {
 public:
  explicit GuardWriter(const std::vector<Value>& constants) : constants_(constants) {}

  Expected<std::string> write(const Expression& guard) {
    KNINJA_ASSIGN(const Operand result, lower(guard, true));
    Strings names;
    for (size_t i = 0; i < variables_; ++i) names.push_back(cat("t", std::to_string(i)));
    return cat(names.empty() ? "" : cat("  int64_t ", join(names, ", "), ";\n"), body_, "  return ",
               truth_of(result).text(), " != 0;\n");
  }

 private:
  Operand fresh() { return {{}, cat("t", std::to_string(variables_++))}; }
  void emit(const std::string& line) { body_ += cat("  ", line, "\n"); }

  Operand computed(const std::string& code) {
    Operand result = fresh();
    emit(cat(result.code, " = ", code, ";"));
    return result;
  }

  Operand checked(const char* function, const std::string& arguments) {
    Operand result = fresh();
    emit(cat("if (!kninja_", function, "(", arguments, ", &", result.code, ")) return -1;"));
    return result;
  }

  /// With `for_truth` the caller only asks whether the result holds.
  Expected<Operand> lower(const Expression& node, bool for_truth = false) {
    switch (node.op) {
      case Op::Integer:
        return known(node.integer);
      case Op::String:
        return Operand{{Value::Type::String, 0, node.string}};
      case Op::Variable: {
        const auto index = static_cast<size_t>(node.integer);
        if (index < constants_.size()) return Operand{constants_[index]};
        return Operand{{}, cat("v[", std::to_string(index - constants_.size()), "]")};
      }
      case Op::Not: {
        KNINJA_ASSIGN(const Operand operand, lower(node.operands[0], true));
        const Operand truth = truth_of(operand);
        return truth.is_known() ? known(truth.value.truthy() ? 0 : 1) : computed("!" + truth.code);
      }
      case Op::Or:
      case Op::And:
      case Op::Chain:
        return lower_sequence(node, for_truth);
      case Op::List: {
        Operand list{{Value::Type::List}};
        for (const Expression& operand : node.operands) {
          KNINJA_ASSIGN(list.items.emplace_back(), lower(operand));
          list.value.items.push_back(list.items.back().value);
        }
        return list;
      }
      default:
        return lower_arithmetic(node);
    }
  }

  /// Stops at the first operand, or link of a chain, that settles the result.
  Expected<Operand> lower_sequence(const Expression& node, bool for_truth) {
    const bool is_chain = node.op == Op::Chain;
    Operand left;
    if (is_chain) {
      KNINJA_ASSIGN(left, lower(node.operands[0]));
    }
    Operand result;
    Operand step;
    for (size_t i = is_chain ? 1 : 0; i < node.operands.size(); ++i) {
      const Expression& operand = node.operands[i];
      KNINJA_ASSIGN(step, is_chain ? lower(operand.operands[0]) : lower(operand, for_truth));
      if (is_chain) {
        Operand right = std::move(step);
        KNINJA_ASSIGN(step, compare(operand, left, right));
        left = std::move(right);
      }
      if (for_truth) step = truth_of(step);
      if (i + 1 == node.operands.size()) break;
      if (step.code.empty()) {
        if (step.value.truthy() == (node.op == Op::Or)) break;
        continue;
      }
      if (result.code.empty()) {
        result = fresh();
        emit("do {");
      }
      emit(cat("if ((", result.code, " = ", step.code, node.op == Op::Or ? ") != 0" : ") == 0",
               ") break;"));
    }
    if (result.code.empty()) return step;
    if (!step.is_integer())
      return span_error(node.span, "a shape can only choose between numbers here");
    emit(cat(result.code, " = ", step.text(), ";"));
    emit("} while (0);");
    return result;
  }

  static std::string equality(const Operand& a, const Operand& b) {
    if (a.is_known() && b.is_known()) return a.value == b.value ? "1" : "0";
    if (a.value.type != b.value.type || a.items.size() != b.items.size()) return "0";
    if (a.is_integer()) return cat(a.text(), " == ", b.text());
    Strings parts;
    for (size_t i = 0; i < a.items.size(); ++i) parts.push_back(equality(a.items[i], b.items[i]));
    return cat("(", join(parts, " && "), ")");
  }

  Expected<Operand> compare(const Expression& link, const Operand& a, const Operand& b) {
    KNINJA_ASSIGN(const Value value, evaluate_node(Op::Chain, link.span, {a, b}, link.op));
    if (a.is_known() && b.is_known()) return Operand{value};
    const char* negation = link.op == Op::NotEqual || link.op == Op::NotIn ? "!(" : "(";
    if (link.op == Op::Equal || link.op == Op::NotEqual)
      return computed(cat(negation, equality(a, b), ")"));
    if (link.op == Op::In || link.op == Op::NotIn) {
      std::string any = "0";
      for (const Operand& item : b.items) any += cat(" || ", equality(a, item));
      return computed(cat(negation, any, ")"));
    }
    constexpr std::array kOrders = {" < ", " <= ", " > ", " >= "};
    return computed(cat(a.text(),
                        kOrders.at(static_cast<size_t>(link.op) - static_cast<size_t>(Op::Less)),
                        b.text()));
  }

  Expected<Operand> lower_arithmetic(const Expression& node) {
    KNINJA_ASSIGN(Operand result, lower(node.operands[0]));
    if (node.operands.size() == 1) return operate(node, {result});
    for (size_t i = 1; i < node.operands.size(); ++i) {
      KNINJA_ASSIGN(const Operand next, lower(node.operands[i]));
      KNINJA_ASSIGN(result, operate(node, {result, next}));
    }
    return result;
  }

  Expected<Operand> operate(const Expression& node, const std::vector<Operand>& operands) {
    if (std::ranges::all_of(operands, &Operand::is_known) ||
        !std::ranges::all_of(operands, &Operand::is_integer)) {
      KNINJA_ASSIGN(const Value value, evaluate_node(node.op, node.span, operands));
      return Operand{value};
    }
    const bool divides =
        node.op == Op::FloorDivide || node.op == Op::Modulo || node.op == Op::CeilDiv;
    if (divides && operands[1].is_known() && !operands[1].value.truthy())
      return span_error(node.span, "division by zero");
    const std::string a = operands[0].text();
    const std::string b = operands.back().text();
    const std::string both = cat(a, ", ", b);
    // clang-format off
    switch (node.op) {
      case Op::BitOr:        return computed(cat(a, " | ", b));
      case Op::BitXor:       return computed(cat(a, " ^ ", b));
      case Op::BitAnd:       return computed(cat(a, " & ", b));
      case Op::Invert:       return computed("~" + a);
      case Op::Min:          return computed(cat(a, " < ", b, " ? ", a, " : ", b));
      case Op::Max:          return computed(cat(a, " > ", b, " ? ", a, " : ", b));
      case Op::IsPowerOf2:   return computed(cat(a, " > 0 && (", a, " & (", a, " - 1)) == 0"));
      case Op::ShiftLeft:    return checked("shift_left", both);
      case Op::ShiftRight:   return checked("shift_right", both);
      case Op::Add:          return checked("add", both);
      case Op::Subtract:     return checked("subtract", both);
      case Op::Multiply:     return checked("multiply", both);
      case Op::FloorDivide:  return checked("divide", both);
      case Op::Modulo:       return checked("modulo", both);
      case Op::Power:        return checked("power", both);
      case Op::CeilDiv:      return checked("ceildiv", both);
      case Op::Negate:       return checked("subtract", "0, " + a);
      case Op::NextPowerOf2: return checked("next_power_of_2", a);
      default:               return operands[0];
    }
    // clang-format on
  }

  const std::vector<Value>& constants_;
  size_t variables_ = 0;
  std::string body_;
};

}  // namespace

std::string integer_code(int64_t value) {
  return value == INT64_MIN ? "INT64_MIN" : cat("INT64_C(", std::to_string(value), ")");
}

Expected<std::string> guard_code(const Expression& guard, const std::vector<Value>& constants) {
  return GuardWriter(constants).write(guard);
}

}  // namespace kninja

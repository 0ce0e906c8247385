#include "rules/spec/expression.h"

#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <random>

namespace kninja {
namespace {

/// The value, or "offset: message (hint)".
std::string run(std::string_view text) {
  std::string result;
  const auto attempt = [&]() -> Error {
    KNINJA_ASSIGN(const Expression tree, parse_expression(text, {"TILE", "DTYPE"}));
    KNINJA_ASSIGN(const Value value,
                  evaluate(tree, {Value::from_spelling("64"), Value::from_spelling("half")}));
    result = value.type == Value::Type::Integer ? std::to_string(value.integer) : value.string;
    return Error::success();
  };
  llvm::handleAllErrors(attempt(), [&](const SpanError& error) {
    EXPECT_LE(error.span.offset + error.span.size, text.size()) << text;
    result = cat(std::to_string(error.span.offset), ": ", error.message(), " (", error.hint, ")");
  });
  return result;
}

std::string repeated(std::string_view text, size_t count) {
  std::string all;
  while (count-- > 0) all += text;
  return all;
}

struct Case {
  const char* text;
  const char* result;
};

TEST(Expression, AgreesWithPython) {
  for (const Case& c : std::initializer_list<Case>{
           {"1 + 2 * 3 - 4", "3"},
           {"-7 // 2", "-4"},
           {"7 % -2", "-1"},
           {"-2 ** 2", "-4"},
           {"2 ** 3 ** 2", "512"},
           {"(-2) ** 63", "-9223372036854775808"},
           {"(-1) ** 9223372036854775807", "-1"},
           {"-1 << 63", "-9223372036854775808"},
           {"(0 << 999) + (-5 >> 999)", "-1"},
           {"1 | 6 ^ 3 & ~1 == 5", "1"},
           {"0xF_F + 1_000 + 0b11 + 0o10", "1266"},
           {"3 > 2 > 1", "1"},
           {"(3 > 2) > 1", "0"},
           {"1 > 2 > 1 // 0", "0"},
           {"0 or 5 or 1 // 0", "5"},
           {"TILE and DTYPE", "half"},
           {"not TILE == 1 and True", "1"},
           {"DTYPE == \"half\" != 'it\\'s'", "1"},
           {"DTYPE == 1", "0"},
           {"'a' < DTYPE", "1"},
           {"TILE in [32, 64,] and TILE not in (1,) and TILE not in ()", "1"},
           {"(TILE, DTYPE) in [(32, 'half'), (64, 'half')]", "1"},
           {"'al' in DTYPE", "1"},
           {"min(3, TILE, 2) + max([1, 5])", "7"},
           {"ceildiv(65, TILE) * 10 + ceildiv(-7, 2)", "17"},
           {"next_power_of_2(65) + next_power_of_2(TILE) + next_power_of_2(0)", "193"},
           {"is_power_of_2(TILE) + is_power_of_2(0) + is_power_of_2(6)", "1"},
       }) {
    EXPECT_EQ(run(c.text), c.result) << c.text;
  }
}

TEST(Expression, ErrorsHaveAPlace) {
  for (const Case& c : std::initializer_list<Case>{
           {"1 < TIEL", "4: unknown name 'TIEL' (did you mean 'TILE'?)"},
           {"DTYPE == half", "9: unknown name 'half' (expected one of: TILE, DTYPE; a string"},
           {"cieldiv(1, 2)", "0: unknown function 'cieldiv' (did you mean 'ceildiv'?)"},
           {"ceildiv(1)", "0: ceildiv takes 2 arguments"},
           {"1 && 2", "2: expected an operator, found '&&' (write 'and')"},
           {"4 / 2", "2: expected an operator, found '/' (write '//'"},
           {"(1 + 2", "6: expected ')', found the end"},
           {"1 + not 2", "4: expected a value"},
           {"1 not 2", "6: expected 'in'"},
           {"'abc", "0: this string has no closing quote"},
           {"1.5", "0: '1.5' is not a 64-bit integer"},
           {"9223372036854775808", "0: '9223372036854775808' is not"},
           {"010", "0: an integer cannot start with 0"},
           {"DTYPE < 1", "6: cannot order the string 'half' and the number 1"},
           {"DTYPE * 2", "6: expected a number, found the string 'half'"},
           {"TILE in (64)", "5: cannot look for"},
           {"1 % 0", "2: division by zero"},
           {"2 ** -1", "2: negative exponent"},
           {"1 >> -1", "2: negative shift"},
           {"2 ** 63", "2: the result overflows"},
           {"1 << 999", "2: the result overflows"},
           {"(-1 << 63) // -1", "11: the result overflows"},
           {"next_power_of_2(2 ** 62 + 1)", "0: the result overflows"},
       }) {
    EXPECT_TRUE(run(c.text).starts_with(c.result)) << c.text << " gives " << run(c.text);
  }
}

TEST(Expression, RefusesDeepTreesButNotLongLists) {
  for (const char* step : {"(", "[", "-", "not ", "1 + ", "1 ** ", "min("}) {
    EXPECT_TRUE(contains(run(repeated(step, 100'000) + "1"), "levels deep")) << step;
  }
  EXPECT_EQ(run(repeated("TILE == 1 or ", 1000) + "7"), "7");
}

TEST(Expression, ReadsVariantValues) {
  EXPECT_EQ(Value::from_spelling("-0x10").integer, -16);
  EXPECT_EQ(Value::from_spelling("010").integer, 8);
  EXPECT_EQ(Value::from_spelling("true").integer, 1);
  for (const char* text : {"", "-", "1.0", "64u", "_1", "half"}) {
    EXPECT_EQ(Value::from_spelling(text).type, Value::Type::String) << text;
  }
}

/// An expression with no more parentheses than Python needs, and its value by other means.
struct Sample {
  std::string text;
  int64_t value;
  int level;
};

Sample sample(std::mt19937& random, int depth) {
  if (depth == 0) {
    const auto value = static_cast<int64_t>(random() % 19) - 9;
    return {std::to_string(value), value, 9};
  }
  const Sample left = sample(random, depth - 1);
  const Sample right = sample(random, static_cast<int>(random() % depth));
  const int64_t a = left.value;
  const int64_t b = right.value;
  const int64_t quotient = b == 0 ? 0 : std::llround(std::floor(1.0L * a / b));
  const std::array<Sample, 12> choices = {{{"or", a != 0 ? a : b, 0},
                                           {"and", a != 0 ? b : a, 1},
                                           {"<", a < b, 2},
                                           {"==", a == b, 2},
                                           {"|", a | b, 3},
                                           {"^", a ^ b, 4},
                                           {"&", a & b, 5},
                                           {"+", a + b, 6},
                                           {"-", a - b, 6},
                                           {"*", a * b, 7},
                                           {"//", quotient, 7},
                                           {"%", a - quotient * b, 7}}};
  const Sample& op = choices.at(random() % (b == 0 ? 10 : 12));
  const auto wrap = [](const Sample& s, bool needed) {
    return needed ? cat("(", s.text, ")") : s.text;
  };
  return {cat(wrap(left, left.level < op.level || left.level == 2), " ", op.text, " ",
              wrap(right, right.level <= op.level)),
          op.value, op.level};
}

TEST(Expression, RandomTreesMatchAReference) {
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    const Sample expected = sample(random, 4);
    ASSERT_EQ(run(expected.text), std::to_string(expected.value)) << expected.text;
  }
}

TEST(Expression, RandomTokensGiveAValueOrAnErrorInside) {
  const auto tokens = split("1 0 63 TILE DTYPE ( ) [ ] , ' \\ - ** << // < == in not or min", " ");
  std::mt19937 random(2);
  for (int round = 0; round < 5000; ++round) {
    std::string text;
    for (size_t n = random() % 8; n > 0; --n) {
      text += cat(tokens[random() % tokens.size()], random() % 2 == 0 ? " " : "");
    }
    run(text);
  }
}

}  // namespace
}  // namespace kninja

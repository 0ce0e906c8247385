#include <gtest/gtest.h>

#include "driver/base/files.h"
#include "rules/tuning/guard_code.h"
#include "rules/tuning/timings_json.h"
#include "tests/unit/mutation.h"

namespace kninja {
namespace {

Sheet random_sheet(std::mt19937& random) {
  Sheet sheet{{"kernel", "tools", "cpu \"1\"", {{"n", -8}}}};
  for (unsigned count = random() % 8; count > 0; --count) {
    const std::string headers = std::to_string(random() % 6);
    sheet.headers[headers] = {{"a.h", headers}};
    sheet.measurements.push_back({.candidate = "T=" + std::to_string(random() % 3),
                                  .verdict = static_cast<Verdict>(random() % kVerdictNames.size()),
                                  .seconds = static_cast<double>(random() % 8) / 4,
                                  .headers = headers,
                                  .time = static_cast<int64_t>(random() % 4)});
  }
  sheet.merge({});
  return sheet;
}

Sheet merged_sheet(Sheet a, const Sheet& b) {
  a.merge(b);
  return a;
}

TEST(Timings, TheOrderOfMergesMakesNoDifference) {
  std::mt19937 random(1);
  for (int round = 0; round < 1000; ++round) {
    const std::array sheets = {random_sheet(random), random_sheet(random), random_sheet(random)};
    const Sheet all = merged_sheet(merged_sheet(sheets[0], sheets[1]), sheets[2]);
    ASSERT_TRUE(all == merged_sheet(merged_sheet(sheets[2], sheets[0]), sheets[1]));
    ASSERT_TRUE(all == merged_sheet(all, sheets[1]));
    ASSERT_TRUE(all.is_sound());
  }
}

TEST(Timings, JsonComesBackAndDamageIsAnError) {
  for (unsigned seed = 0; seed < 1000; ++seed) {
    std::mt19937 random(seed);
    Sheet sheet = random_sheet(random);
    for (Measurement& measurement : sheet.measurements) measurement.time = 0;
    sheet.merge({});
    const std::string text = timings_json({sheet});
    ASSERT_TRUE(value_of(parse_timings("f", text)) == std::vector{sheet}) << text;
    const auto read = value_of(
        parse_timings("f", mutated(text, {"[", "{", "\"", "-", "1e999", "null", ","}, seed)));
    for (const Sheet& other : read.value_or(std::vector<Sheet>())) ASSERT_TRUE(other.is_sound());
  }
}

TEST(Guards, AnyTextGivesCodeOrAnErrorInside) {
  size_t good = 0;
  for (unsigned seed = 0; seed < 5000; ++seed) {
    const std::string text =
        mutated("T in (1, 'a') or ceildiv(n, T) * 8 <= min(m, 1 << 12) < n",
                {"(", ")", "[", "]", ",", " not ", " in ", "**", "'", "-", "0", " n ", "\n"}, seed);
    const auto attempt = [&]() -> Error {
      Strings names = {"T"};
      KNINJA_ASSIGN(const Expression guard, parse_open_expression(text, names));
      KNINJA_TRY(guard_code(guard, {Value::from_spelling("4")}).takeError());
      ++good;
      return Error::success();
    };
    llvm::handleAllErrors(attempt(), [&](const SpanError& error) {
      EXPECT_LE(error.span.offset + error.span.size, text.size()) << text;
    });
  }
  EXPECT_GT(good, 100U);
}

}  // namespace
}  // namespace kninja

#include <gtest/gtest.h>

#include "driver/base/files.h"
#include "rules/tuning/guard_code.h"
#include "rules/tuning/timings_json.h"
#include "tests/unit/mutation.h"

namespace kninja {
namespace {

TimingTable random_table(std::mt19937& random) {
  TimingTable table{{"kernel", "tools", "cpu \"1\"", {{"n", -8}}}};
  for (unsigned count = random() % 8; count > 0; --count) {
    const std::string headers = std::to_string(random() % 6);
    table.headers[headers] = {{"a.h", headers}};
    table.measurements.push_back({.candidate = "T=" + std::to_string(random() % 3),
                                  .verdict = static_cast<Verdict>(random() % kVerdictNames.size()),
                                  .seconds = static_cast<double>(random() % 8) / 4,
                                  .headers = headers,
                                  .time = static_cast<int64_t>(random() % 4)});
  }
  table.merge({});
  return table;
}

TimingTable merged_table(TimingTable a, const TimingTable& b) {
  a.merge(b);
  return a;
}

TEST(Timings, TheOrderOfMergesMakesNoDifference) {
  std::mt19937 random(1);
  for (int round = 0; round < 1000; ++round) {
    const std::array tables = {random_table(random), random_table(random), random_table(random)};
    const TimingTable all = merged_table(merged_table(tables[0], tables[1]), tables[2]);
    ASSERT_TRUE(all == merged_table(merged_table(tables[2], tables[0]), tables[1]));
    ASSERT_TRUE(all == merged_table(all, tables[1]));
    ASSERT_TRUE(all.is_sound());
  }
}

TEST(Timings, JsonComesBackAndDamageIsAnError) {
  for (unsigned seed = 0; seed < 1000; ++seed) {
    std::mt19937 random(seed);
    TimingTable table = random_table(random);
    for (Measurement& measurement : table.measurements) measurement.time = 0;
    table.merge({});
    const std::string text = timings_json({table});
    ASSERT_TRUE(value_of(parse_timings("f", text)) == std::vector{table}) << text;
    const auto read = value_of(
        parse_timings("f", mutated(text, {"[", "{", "\"", "-", "1e999", "null", ","}, seed)));
    for (const TimingTable& other : read.value_or(std::vector<TimingTable>()))
      ASSERT_TRUE(other.is_sound());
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

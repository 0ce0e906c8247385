#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "rules/prefix/demand.h"
#include "rules/prefix/rehearsal.h"
#include "tests/unit/mutation.h"

namespace kninja {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Strings head_texts(std::string_view text, const std::map<std::string, std::string>& files = {}) {
  HeadSearch search{.user_dirs = {"/inc"}};
  search.read = [&](const std::string& path) {
    return files.contains(path) ? &files.at(path) : nullptr;
  };
  Strings texts;
  for (const Head& head : heads_of("/src/k.c", text, search)) texts.push_back(head.text());
  return texts;
}

TEST(Heads, EndAtEachIncludeBeforeTheFirstCode) {
  EXPECT_THAT(
      head_texts("// c\r\n#define A 1\r\n#include <a>\n#include <b>\nint x;\n#include <c>\n"),
      ElementsAre("#define A 1\n#include <a>\n", "#define A 1\n#include <a>\n#include <b>\n"));
  EXPECT_THAT(head_texts("#ifdef A\n#include <a>\nint x;\n#endif\n"),
              ElementsAre("#ifdef A\n#include <a>\n#endif\n"));
}

TEST(Heads, ReachThroughAHeaderOfTheProject) {
  EXPECT_THAT(
      head_texts("#include \"k.h\"\n\n",
                 {{"/src/k.h", "#ifndef K\n#define K\n#include <heavy>\nint x;\n#endif\n"}}),
      ElementsAre("#include <heavy>\n", "#include \"/src/k.h\"\n"));
}

TEST(Heads, StopAtWhatDependsOnItsPlace) {
  for (const char* line : {"#define L __LINE__", "#line 7", "#include NAME", "#include_next <a>",
                           "#if __has_include(\"a\")", "#pragma push_macro(\"A\")"})
    EXPECT_THAT(head_texts(cat(line, "\n#include <a>\n\n")), ElementsAre()) << line;
}

TEST(Heads, OfAnyTextCloseEveryIf) {
  for (unsigned seed = 0; seed < 2000; ++seed) {
    for (const std::string& text :
         head_texts(mutated_source(seed), {{"/src/a.h", mutated_source(seed + 1)}})) {
      int depth = 0;
      for (const std::string_view line : split(text, "\n"))
        depth += line.starts_with("#if") ? 1 : line.starts_with("#endif") ? -1 : 0;
      ASSERT_EQ(depth, 0) << seed;
    }
  }
}

std::string preprocessed_twice(std::string_view first, std::string_view second,
                               const char* counter = "1") {
  return cat("kninja_reading\n", first, "\nkninja_counter 0\nkninja_reading\n", second,
             "\nkninja_counter ", counter, "\nkninja_reading\n");
}

std::string obstacle_in(std::string_view first, std::string_view second = "") {
  return read_rehearsal(preprocessed_twice(first, second)).obstacle;
}

TEST(Rehearsal, AcceptsAHeadThatDoesNothingTheSecondTime) {
  EXPECT_EQ(obstacle_in("#define A 1\nint x;", "#undef A\n#define A 1"), "");
  EXPECT_EQ(obstacle_in("#pragma GCC push_options\n#pragma GCC target(\"avx\")\n"
                        "#pragma GCC pop_options\n#pragma pack(push, 1)\n#pragma pack(pop)"),
            "");
}

TEST(Rehearsal, RefusesWhatWouldDiffer) {
  EXPECT_THAT(obstacle_in("int x;", "int x;"), HasSubstr("gives code"));
  EXPECT_THAT(obstacle_in("#define A 1", "#define B 1"), HasSubstr("macro B"));
  EXPECT_THAT(obstacle_in("kninja_branch_1", ""), HasSubstr("another branch"));
  EXPECT_THAT(obstacle_in("#pragma GCC visibility push(default)"), HasSubstr("in force"));
  EXPECT_THAT(obstacle_in("#pragma pack(1)"), HasSubstr("in force"));
  EXPECT_THAT(obstacle_in("#pragma GCC target(\"avx\")"), HasSubstr("it has"));
  EXPECT_THAT(obstacle_in("#pragma of_a_later_compiler"), HasSubstr("it has"));
  EXPECT_THAT(read_rehearsal(preprocessed_twice("", "", "2")).obstacle, HasSubstr("__COUNTER__"));
}

TEST(Rehearsal, NeverAcceptsOutputThatLacksAReading) {
  const std::string whole =
      preprocessed_twice("# 1 \"a.h\" 1 3\n#define A 1\nint x;\n# 2 \"head\" 2", "");
  for (unsigned seed = 0; seed < 2000; ++seed) {
    const std::string text = mutated(whole, {"\n# 1 \"", "\" 2", "\n#pragma ", "\n#undef "}, seed);
    if (!read_rehearsal(text).obstacle.empty()) continue;
    ASSERT_EQ(text.size() - replace_all(text, "kninja_reading", "kninja_readin").size(), 3U)
        << seed;
  }
}

constexpr uint64_t kHeavyHead = uint64_t{2} << 20;

/// The head to make for the first of these sources. Head N weighs `weights[N - 1]`.
std::optional<size_t> choice_among(const std::vector<std::vector<uint64_t>>& heads,
                                   const std::vector<uint64_t>& weights, unsigned jobs = 1) {
  std::vector<Demand::Source> sources;
  sources.reserve(heads.size());
  for (const auto& own : heads) sources.push_back({.path = sources.size(), .heads = own});
  Demand demand;
  demand.announce(sources, jobs, 0);
  for (size_t i = 0; i < weights.size(); ++i) demand.facts[i + 1] = {true, weights[i]};
  return demand.head_to_make(demand.add(sources[0]), {.time = 1});
}

TEST(Demand, MakesOnlyWhatRepays) {
  EXPECT_EQ(choice_among({8, {1}}, {kHeavyHead}), 0U);
  EXPECT_EQ(choice_among({3, {1}}, {kHeavyHead}), std::nullopt);
  EXPECT_EQ(choice_among({500, {1}}, {50'000}), std::nullopt);
  // All of them would have ended before it was made.
  EXPECT_EQ(choice_among({8, {1}}, {kHeavyHead}, 8), std::nullopt);
}

TEST(Demand, ALongHeadMustBeatTheShortOneThatOthersNeed) {
  std::vector<std::vector<uint64_t>> heads(8, {1, 2});
  heads.insert(heads.end(), 8, {1});
  EXPECT_EQ(choice_among(heads, {kHeavyHead, kHeavyHead * 5 / 4}), 0U);
  EXPECT_EQ(choice_among(heads, {kHeavyHead, kHeavyHead * 5}), 1U);
}

TEST(Demand, StaysWithinItsSize) {
  std::mt19937 random(1);
  Demand demand;
  for (int64_t step = 0; step < 3000; ++step) {
    const auto source = [&] { return Demand::Source{.path = random() % 5000, .heads = {1}}; };
    std::vector<Demand::Source> waiting(step % 500 == 0 ? random() % 1500 : 0);
    std::ranges::generate(waiting, source);
    if (!waiting.empty()) demand.announce(waiting, 2, step);
    demand.add(source());
    ASSERT_LE(demand.sources.size(), 2 * Demand::kMostWaiting);
  }
}

}  // namespace
}  // namespace kninja

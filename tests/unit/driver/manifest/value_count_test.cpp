#include "driver/manifest/value_count.h"

#include <gtest/gtest.h>

#include "driver/base/files.h"
#include "driver/manifest/yaml.h"
#include "tests/unit/mutation.h"

namespace kninja::manifest {
namespace {

constexpr std::string_view kEverySpelling = R"(%YAML 1.2
---
x-common: &common  # a, b, [c]
  link: [m, "d,l", 'it''s, [', {a: b, "c":d}, [], [[]]]
? x-long
: words, [more],
  - and, "more
libraries:
  ops:
    <<: *common
    kernels:
    - code: |
        int table[] = {1, 2, 3}; // '

        - a: [b, c]
      name: >-  # why
        a, b
    - - "one
        - two, \" three"
      -
      - plain#text: [a b
          c, d]
)";

size_t count_of(std::string_view text) {
  size_t count = 0;
  while (place_of_excess_value(text, count)) ++count;
  return count;
}

TEST(ValueCount, FindsTheValuesOfEveryStyle) {
  EXPECT_EQ(count_of("[[],[],{a: b},'c,d',,]"), 8);
  EXPECT_EQ(count_of("a: |\n  1, 2, [3]\n  - 4\nb: 5, 6 # 7, 8\n"), 4);
  EXPECT_EQ(count_of("- a\n-\n- [b]\n"), 4);
}

TEST(ValueCount, NeverCountsMoreThanThereAre) {
  size_t valid = 0;
  for (unsigned seed = 0; seed < 3000; ++seed) {
    const std::string text =
        seed == 0
            ? std::string(kEverySpelling)
            : mutated(std::string(kEverySpelling),
                      {" ", "\n", "\n  ", ": ", ",", "- ", "? ", "[a,b]", "|", "'", "\"", " #"},
                      seed);
    const std::optional<SourceText> source = value_of(SourceText::from_bytes("m", text));
    std::deque<Node> nodes;
    if (!source || !value_of(parse_yaml(*source, nodes))) continue;
    ++valid;
    const auto aliases = static_cast<size_t>(std::ranges::count(text, '*'));
    EXPECT_FALSE(place_of_excess_value(source->text(), nodes.size() + aliases)) << text;
  }
  EXPECT_GT(valid, 300);
}

}  // namespace
}  // namespace kninja::manifest

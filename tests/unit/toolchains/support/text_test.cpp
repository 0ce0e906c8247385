#include "toolchains/support/text.h"

#include <gtest/gtest.h>

#include <random>

namespace kninja {
namespace {

TEST(Text, SplitsWordsAsAShellDoes) {
  EXPECT_EQ(split_words(" -O3\t-g\r\n"), (Strings{"-O3", "-g"}));
  EXPECT_EQ(split_words(R"(a\ b 'c "d' "e \" \n" '' x"y"z)"),
            (Strings{"a b", "c \"d", "e \" \\n", "", "xyz"}));
  EXPECT_EQ(split_words("$HOME *"), (Strings{"$HOME", "*"}));
}

TEST(Text, QuotedWordsSplitBack) {
  constexpr std::string_view kAlphabet = "ab-= \t\n'\"\\$`#*\xC3\xA9";
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    Strings words(random() % 5);
    for (std::string& word : words) {
      word.resize(random() % 8);
      for (char& c : word) c = kAlphabet[random() % kAlphabet.size()];
    }
    ASSERT_EQ(split_words(shell_join(words)), words) << shell_join(words);
  }
}

TEST(Text, TidiesPaths) {
  EXPECT_EQ(tidy_path("./a//b/./c/"), "a/b/c");
  EXPECT_EQ(tidy_path("a/../b"), "a/../b");
  EXPECT_EQ(tidy_path("//"), "/");
  EXPECT_EQ(tidy_path(""), ".");
}

TEST(Text, JoinsAndSplitsPaths) {
  EXPECT_EQ(join_path("a", "b"), "a/b");
  EXPECT_EQ(join_path("/", "b"), "/b");
  EXPECT_EQ(join_path(".", "b"), "b");
  EXPECT_EQ(join_path("a", "/b"), "/b");
  EXPECT_EQ(parent_path("b"), ".");
  EXPECT_EQ(parent_path("/b"), "/");
  EXPECT_EQ(file_name("a/b.c"), "b.c");
}

TEST(Text, QuotesForC) { EXPECT_EQ(c_quote("a\"\\\n1?"), R"("a\"\\\0121\?")"); }

TEST(Text, DropsColors) { EXPECT_EQ(without_colors("\x1b[1;31merror\x1b[0m\x1b[K:"), "error:"); }

}  // namespace
}  // namespace kninja

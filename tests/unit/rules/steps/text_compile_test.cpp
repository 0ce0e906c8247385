#include "rules/steps/text_compile.h"

#include <gtest/gtest.h>

namespace kninja {
namespace {

std::optional<TextCompile> cut_call(const std::string& line) {
  return cut_at_text(Dialect::Gcc, split_words(line), "/s/t.i", "/s/t.o");
}

TEST(TextCompile, EachHalfGetsItsOwnOptions) {
  const auto cut = cut_call("cc -O2 -DA -Iinc -MD -MF k.d -pipe -c src/k.c");
  ASSERT_TRUE(cut);
  EXPECT_EQ(shell_join(cut->preprocess),
            "cc -O2 -DA -Iinc -MD -MF k.d src/k.c -fpch-preprocess -E -o /s/t.i");
  EXPECT_EQ(join(cut->question, " "), "cc -### -O2 -c /s/t.i -o /s/t.o");
  EXPECT_EQ(cut->output, "k.o");
}

TEST(TextCompile, CallsThatCouldDifferAreNotCut) {
  for (const char* flag : {"-g", "-O0", "-flto", "--coverage", "-fsanitize=address",
                           "-fexec-charset=latin1", "-Werror", "-Werror=int-conversion",
                           "-pedantic-errors", "-S", "-P", "--unknown", "-fplugin=p.so", "other.c"})
    EXPECT_FALSE(cut_call(cat("cc -O2 -c k.c ", flag))) << flag;
}

TEST(TextCompile, OnlyACompilerAndAnAssemblerAreAccepted) {
  const std::string compile = "Target: x\n /gcc/cc1 -fpreprocessed /s/t.i -o /s/a.s\n";
  const auto count = [](const std::string& printed) {
    return programs_for_text(printed, "/s/t.i", "/s/t.o").size();
  };
  EXPECT_EQ(count(compile + " as --64 -o /s/t.o /s/a.s\n"), 2U);
  EXPECT_EQ(count(" (in-process)\n \"/clang\" \"-cc1\" \"-o\" \"/s/t.o\" \"/s/t.i\"\n"), 1U);
  EXPECT_EQ(count(compile), 0U);
  EXPECT_EQ(count(compile + " other -o /s/t.o /s/a.s\n"), 0U);
  EXPECT_EQ(count(compile + " as -o /s/t.o /s/a.s\n objcopy --strip-dwo /s/t.o\n"), 0U);
}

TEST(TextCompile, OnlyTheCompilersHeadersMayChooseATarget) {
  const std::string pragma = "#pragma GCC target(\"avx2\")\n";
  EXPECT_TRUE(text_gives_same_object("# 1 \"/gcc/avx2intrin.h\" 1 3 4\n" + pragma));
  EXPECT_FALSE(text_gives_same_object("# 1 \"/usr/include/simd.h\" 1 3 4\n" + pragma));
  EXPECT_FALSE(text_gives_same_object("# 1 \"k.c\"\n" + pragma));
}

TEST(TextCompile, TextThatCouldGiveOtherCodeOrWarningsIsRefused) {
  for (const char* text :
       {"int a = __builtin_COLUMN();", "auto a = __builtin_FILE();", "[[gnu::optimize (\"0\")]]",
        "__attribute__((__optimize__( 0 )))", "#pragma GCC diagnostic warning \"-Wundef\""})
    EXPECT_FALSE(text_gives_same_object(text)) << text;
  EXPECT_TRUE(text_gives_same_object("enum { optimize = 4 };"));
}

TEST(TextCompile, OnlySystemHeadersStayMarkedAsSuch) {
  const std::string header = "# 1 \"/s.h\" 1 3 4\nint a;\n# 9 \"/s.h\" 3 4\n# 2 \"k.c\" 2\n";
  EXPECT_EQ(with_macros_as_own_code(header + "int x =\n# 2 \"k.c\" 3 4\n((void*)0)"),
            header + "int x =\n# 2 \"k.c\"\n((void*)0)");
  const std::string raw = "auto s = R\"(\n# 4. set \"depth\" to 3\n# 2 \"k.c\" 3 4\n)\";\n";
  EXPECT_EQ(with_macros_as_own_code(header + raw), header + raw);
}

}  // namespace
}  // namespace kninja

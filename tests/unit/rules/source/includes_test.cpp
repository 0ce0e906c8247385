#include "rules/source/includes.h"

#include <gtest/gtest.h>

#include "rules/source/clock.h"
#include "tests/unit/mutation.h"

namespace kninja {
namespace {

std::string listed(const Strings& items) { return join(items, "|"); }

TEST(Includes, ScansEveryBranch) {
  const IncludeScan scan = scan_includes(
      "#if 0\n# include \"a.h\"\n#elif __has_include(<b.h>)\n#include <c.h>\n#endif\n"
      "#define NAME \"d.h\"\n// #include \"e.h\" __DATE__\n");
  EXPECT_EQ(listed(scan.quoted), "a.h");
  EXPECT_EQ(listed(scan.probed_angled), "b.h");
  EXPECT_EQ(listed(scan.named), "d.h");
  EXPECT_FALSE(scan.computed_include || scan.computed_probe || scan.mentions_clock);
}

TEST(Includes, NotesWhatItCannotFollow) {
  EXPECT_TRUE(scan_includes("#include NAME").computed_include);
  EXPECT_TRUE(scan_includes("#if __has_include(NAME)").computed_probe);
  EXPECT_TRUE(scan_includes("#define NOW __TIME__").mentions_clock);
  EXPECT_TRUE(scan_includes("asm(\".incbin \\\"f\\\"\");").mentions_assembler_file);
}

TEST(Includes, ListsPathsThatWouldHaveWon) {
  const SearchedPaths paths = searched_paths(
      {{"src/k.c",
        scan_includes("#include \"a.h\"\n#if __has_include(<p.h>) || __has_include(\"q.h\")")},
       {"two/a.h", {}}},
      {.lists = {{"one", "two", "three"}}, .missing = {"gone"}});
  EXPECT_EQ(listed(paths.earlier), "gone/a.h|one/a.h|src/a.h");
  EXPECT_EQ(listed(paths.probed_by_user),
            "gone/p.h|gone/q.h|one/p.h|one/q.h|src/q.h|three/p.h|three/q.h|two/p.h|two/q.h");
}

TEST(Depfile, ReadsTheFirstRule) {
  EXPECT_EQ(listed(parse_depfile("o: a.c \\\n b\\ c.h d\\#.h e$$.h f:g.h\nb.h:\n")),
            "a.c|b c.h|d#.h|e$.h|f:g.h");
  EXPECT_EQ(listed(parse_depfile("no rule")), "");
  EXPECT_EQ(listed(parse_linker_depfile("o: a b.o \\\n c.o\n\na b.o:\n\nc.o:\n")), "a b.o|c.o");
}

TEST(Depfile, EscapedNamesComeBack) {
  constexpr std::string_view kAlphabet = "ab/. #$:%\xC3";
  std::mt19937 random(1);
  for (int i = 0; i < 300; ++i) {
    Strings names(random() % 4);
    std::string text = "object:";
    for (std::string& name : names) {
      name.resize(1 + random() % 6);
      text += random() % 2 == 0 ? " " : " \\\n ";
      for (char& c : name) {
        c = kAlphabet[random() % kAlphabet.size()];
        text += c == '$' ? "$" : c == ' ' || c == '#' ? "\\" : "";
        text += c;
      }
    }
    EXPECT_EQ(listed(parse_depfile(text + "\n")), listed(names)) << text;
  }
}

TEST(Assembly, NamesItsFiles) {
  const std::string assembly = inline_assembly(
      R"(f(".incbin"); asm volatile(".inc" "bin \"a.bin\"\n"); asm(".include \"b\"");)");
  EXPECT_EQ(listed(assembler_files(assembly).value_or(Strings())), "a.bin|b");
  EXPECT_FALSE(assembler_files(".incbin \"%0\""));
  EXPECT_FALSE(assembler_files(".incbin name"));
}

TEST(Assembly, ReadsADirectiveInAnySpelling) {
  for (const char* source :
       {R"(asm(".INCBIN \"a\"");)", R"(asm("\x2eincbin \"a\"");)", R"(asm("\056Include \"a\"");)",
        R"(__asm__ volatile("x:." "inc" "bin\t\"a\", 1");)", "asm(\".inc\\\nbin \\\"a\\\"\");",
        R"-(asm(R"(.incbin "a")");)-"}) {
    EXPECT_TRUE(scan_includes(source).mentions_assembler_file) << source;
    EXPECT_EQ(assembler_files(inline_assembly(source)), Strings{"a"}) << source;
  }
}

TEST(Clock, GoesByTheShapeOfADate) {
  for (const char* text : {R"("Dec 31 2026")", R"("Jan  1 1970")", R"("\"00:00:07\"")"})
    EXPECT_EQ(clock_use(text), ClockUse::Now) << text;
  EXPECT_EQ(clock_use(R"("Thu Jan  1 00:00:00 1970")"), ClockUse::FileTime);
  EXPECT_EQ(clock_use("f(\"a\");\n          g();"), ClockUse::None);
}

TEST(Assembly, GivesUpWhereTheAssemblerSpellsADirective) {
  for (const char* text :
       {R"(.macro m op; .\op "a"; .endm; m include)", R"(.inc\x "a")", R"(.inc{bin|} "a")",
        R"(.irp op, .incbin; \op "a"; .endr)", R"(.macro m a b; \a\b "a"; .endm; m . incbin)",
        R"(.irp a, .inc; \a\()lude "a"; .endr)", R"(.irp a, .i; \a\()nclude "a"; .endr)",
        R"(.macro m a b c; \a\b\c "a"; .endm; m .,inc,lude)",
        R"(.macro m a b c; \a\b \c; .endm; m .i,nclude,"\"a\"")", R"({.inc|}lude "a")",
        R"(l: {|}.inc{lude|} "a")"})
    EXPECT_FALSE(assembler_files(text)) << text;
  EXPECT_EQ(assembler_files("# 1 \"k.S\"\n.macro m op\n\\op %eax\n.endm\n.incbin \"a\""),
            Strings{"a"});
  EXPECT_EQ(assembler_files(R"(.macro m n; \n: text "a"; .endm)"), Strings());
  EXPECT_EQ(assembler_files(R"(l%=: add{l|} %0, %1; .pushsection .note,"a"; .asciz "x: %0; y")"),
            Strings());
  EXPECT_EQ(assembler_files(R"(.macro m r s; add \r\().\s; .L\@: .included; .endm)"), Strings());
}

TEST(Assembly, TellsPlainStatementsFromThoseThatMacrosMake) {
  for (const char* source : {"asm(TEXT);", "#define A(x) asm(\".\" #x)", "#define ASM __asm__\n"})
    EXPECT_TRUE(scan_includes(source).computed_assembly) << source;
  for (const char* source : {R"(asm volatile("a" "b" ::: "memory");)", "#include <asm/types.h>",
                             R"(int f() __asm__("g"); // asm(X))", R"(asm("mov" : "=r"(x));)"})
    EXPECT_FALSE(scan_includes(source).computed_assembly) << source;
}

TEST(Includes, SkippingChangesNothing) {
  const auto found = [](const IncludeScan& scan) {
    return std::tuple(scan.quoted, scan.angled, scan.probed, scan.probed_angled, scan.named,
                      scan.computed_include, scan.computed_probe, scan.mentions_clock,
                      scan.mentions_assembler_file);
  };
  for (unsigned seed = 0; seed < 3000; ++seed) {
    const std::string source = mutated(
        mutated_source(seed),
        {"\n#define H <h.h>\n", "\n#define P(x) __has_include(x)\n", "\\\n", "\nint plain;\n"},
        seed);
    // A mention of the clock makes it read every token.
    ASSERT_EQ(found(scan_includes("\n" + source)), found(scan_includes("// __TIME\n" + source)))
        << source;
  }
}

TEST(Includes, ReadersTakeAnyBytes) {
  for (unsigned seed = 0; seed < 1000; ++seed) {
    const std::string source = mutated_source(seed);
    searched_paths({{"a/k.c", scan_includes(source)}}, {.lists = {{".", "a"}}});
    assembler_files(inline_assembly(source));
    const std::string rule =
        mutated("o: a\\ b \\\n c$$\n\nc:\n", {"\\", "$", ":", "\n", " "}, seed);
    parse_linker_depfile(rule);
    for (const std::string& file : parse_depfile(rule)) ASSERT_FALSE(file.empty()) << seed;
  }
}

}  // namespace
}  // namespace kninja

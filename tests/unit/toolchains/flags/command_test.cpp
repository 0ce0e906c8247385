#include "toolchains/flags/command.h"

#include <gmock/gmock.h>

#include <random>

namespace kninja {
namespace {

Command parsed(Dialect dialect, std::string_view line, const Environment& files = {},
               const Environment& environment = {}) {
  const auto read = [&](const std::string& path) -> std::optional<std::string> {
    if (!files.contains(path)) return std::nullopt;
    return files.at(path);
  };
  return {dialect, split_words(line), read, environment};
}

/// Each argument's words, with " | " between arguments.
std::string grouping(const Command& command) {
  Strings groups;
  for (const Argument& argument : command.arguments()) groups.push_back(join(argument.words, " "));
  return join(groups, " | ");
}

TEST(Command, ReadsEverySpellingOfAValue) {
  const Command command =
      parsed(Dialect::Gcc, "-Ia -I b --include-directory=c --include-directory d x.c -o x.o -");
  EXPECT_EQ(command.values(Meaning::IncludeDir), (Strings{"a", "b", "c", "d"}));
  EXPECT_EQ(command.arguments()[2].name, "-I");
  EXPECT_EQ(command.values(Meaning::Input), (Strings{"x.c", "-"}));
  EXPECT_EQ(command.last(Meaning::Output)->value, "x.o");
}

TEST(Command, KeepsWhatItDoesNotKnow) {
  const Command command = parsed(Dialect::Gcc, "--novel -fnovel -o");
  EXPECT_EQ(grouping(command), "--novel | -fnovel | -o");
  EXPECT_FALSE(command.arguments()[0].known);
  EXPECT_TRUE(command.arguments()[1].known);
  EXPECT_EQ(command.last(Meaning::Output), nullptr);
  EXPECT_EQ(command.first_with(kUntracked), &command.arguments()[2]);
}

TEST(Command, OpensWordsForThePreprocessorAndTheAssembler) {
  const Command command =
      parsed(Dialect::Gcc, "-Wp,-DA,-MD,a.d,-U,B -Wa,-Iinc -Xassembler -I -Xassembler more");
  EXPECT_EQ(grouping(command),
            "-Wp,-DA | -Wp,-MD,a.d | -Wp,-U,B | -Wa,-Iinc | -Xassembler -I -Xassembler more");
  EXPECT_EQ(command.values(Meaning::Depfile), Strings{"a.d"});
  EXPECT_EQ(command.values(Meaning::IncludeDir), (Strings{"inc", "more"}));
  EXPECT_EQ(command.last(Meaning::IncludeDir)->receiver, Receiver::Assembler);
  EXPECT_EQ(command.first_with(kUntracked), nullptr);
}

TEST(Command, ReadsCMakesPrecompiledHeaders) {
  const Command command = parsed(Dialect::Clang,
                                 "-Xclang -emit-pch -Xclang -include-pch -Xclang a.pch "
                                 "-Xclang -include -Xclang a.h -Xclang -fnovel");
  ASSERT_EQ(command.arguments().size(), 4);
  EXPECT_EQ(command.arguments()[0].meaning, Meaning::MakePch);
  EXPECT_EQ(command.values(Meaning::UsePch), Strings{"a.pch"});
  EXPECT_EQ(command.values(Meaning::ForcedInclude), Strings{"a.h"});
  EXPECT_EQ(command.arguments()[2].via, "-Xclang");
  EXPECT_FALSE(command.arguments()[3].known);
}

TEST(Command, SplitsNvccsLists) {
  const Command command = parsed(
      Dialect::Nvcc,
      R"(-DA=1,B=2 '-DC=1\,2' -I a,b -I=c -Xcompiler=-Wall,-march=native -Xptxas -O3 -fPIC)");
  EXPECT_EQ(grouping(command),
            R"(-DA=1 | -DB=2 | -DC=1\,2 | -Ia | -Ib | -I=c | -Xcompiler -Wall | )"
            "-Xcompiler -march=native | -Xptxas -O3 | -fPIC");
  EXPECT_EQ(command.values(Meaning::Define), (Strings{"A=1", "B=2", "C=1,2"}));
  EXPECT_EQ(command.values(Meaning::IncludeDir), (Strings{"a", "b", "c"}));
  EXPECT_EQ(command.first_with(kChoosesCpu)->value, "native");
  EXPECT_EQ(command.last(Meaning::Optimize), nullptr);
  EXPECT_TRUE(command.arguments().back().for_host);
}

TEST(Command, OpensNestedFiles) {
  const Environment files = {{"a", "-DA @b"},
                             {"b", "'-DB=x y'"},
                             {"n", "-DN -optf m"},
                             {"m", "-I\"x y\" -Xcompiler @b"},
                             {"loop", "@loop @loop"}};
  const Command gcc = parsed(Dialect::Gcc, "@a -DC", files);
  EXPECT_EQ(gcc.values(Meaning::Define), (Strings{"A", "B=x y", "C"}));
  EXPECT_EQ(gcc.opened_files(), (Strings{"a", "b"}));
  const Command nvcc = parsed(Dialect::Nvcc, "--options-file n", files);
  EXPECT_EQ(nvcc.values(Meaning::Define), (Strings{"N", "B=x y"}));
  EXPECT_EQ(nvcc.values(Meaning::IncludeDir), Strings{"x y"});
  EXPECT_EQ(nvcc.opened_files(), (Strings{"n", "m", "b"}));
  for (const char* line : {"@absent", "@loop"}) {
    const Command command = parsed(Dialect::Clang, line, files);
    EXPECT_TRUE(command.arguments().at(0).has(kUntracked)) << line;
    EXPECT_TRUE(command.arguments().at(0).has(kReadsFile)) << line;
  }
}

TEST(Command, ReadsTheVariablesThatAddFlags) {
  const Environment environment = {{"NVCC_PREPEND_FLAGS", "-DP"},
                                   {"NVCC_APPEND_FLAGS", "-DA"},
                                   {"HIPCC_COMPILE_FLAGS_APPEND", "-DH"}};
  const auto macros = [&](Dialect dialect) {
    return parsed(dialect, "-DX", {}, environment).values(Meaning::Define);
  };
  EXPECT_EQ(macros(Dialect::Nvcc), (Strings{"P", "X", "A"}));
  EXPECT_EQ(macros(Dialect::Hip), (Strings{"H", "X"}));
  EXPECT_EQ(macros(Dialect::Clang), Strings{"X"});
}

TEST(Command, KnowsWhatCannotBeTracked) {
  const auto expect = [](Dialect dialect, bool untracked, Words lines) {
    for (const std::string_view line : lines)
      EXPECT_EQ(parsed(dialect, line).first_with(kUntracked) != nullptr, untracked) << line;
  };
  expect(Dialect::Gcc, true,
         {"-save-temps=obj", "-fdump-tree-all", "-fopt-info-vec=f", "-fprofile-use=a.profdata",
          "-v", "-H", "-MG", "-Wa,-adhln=f", "-Wa,extra.s", "-dumpbase b", "-fplugin=p.so",
          "-Wp,@f", "-fsyntax-only", "-ftime-report", "-flto -fstack-usage"});
  expect(Dialect::Gcc, false,
         {"-O2 -g -fPIC -Wall -mavx2 -MD -MF a.d", "-fopt-info-vec", "--coverage",
          "-Wa,--noexecstack", "-grecord-gcc-switches", "-specs=/a/b"});
  expect(Dialect::Clang, true,
         {"-MJ f", "-fprofile-use=dir", "-fprofile-instr-use", "--config f", "-ftime-trace=dir",
          "-mllvm -rewrite-map-file=f", "-Xclang -load -Xclang p.so", "-grecord-command-line",
          "-Wp,-DA,-MD,f", "-x hip -ftime-trace", "-Xclang -o -Xclang f"});
  expect(Dialect::Clang, false,
         {"-fprofile-use=a.profdata", "-mllvm -inline-threshold=500", "-Wp,-MD,f", "-ftime-trace",
          "-fsanitize-ignorelist=f", "-Xarch_host -mavx2", "-Xarch_gfx90a -O2"});
  expect(Dialect::Nvcc, true,
         {"--keep", "-odir d", "--time f", "-Xcompiler -save-temps", "-Xcompiler -MD",
          "-Xcompiler '$FLAGS'", "-Xcompiler --coverage", "-Xptxas -o,f"});
  expect(Dialect::Nvcc, false,
         {"-Xptxas -v,-O3", "-Xcudafe --diag_suppress=20012", "-Xfatbin -compress-all", "-t 4"});
}

TEST(Command, TellsWhetherThereIsDebugInformation) {
  for (const char* line : {"-g", "-g0 -ggdb3", "-gdwarf-4", "-gline-tables-only", "-Wa,-g -g0"})
    EXPECT_TRUE(parsed(Dialect::Clang, line).has_debug_info()) << line;
  for (const char* line : {"", "-g -g0", "-gz", "-gsplit-dwarf", "-Xarch_device -g"})
    EXPECT_FALSE(parsed(Dialect::Clang, line).has_debug_info()) << line;
  EXPECT_TRUE(parsed(Dialect::Nvcc, "-Xcompiler -O2,-g").has_debug_info());
  EXPECT_FALSE(parsed(Dialect::Nvcc, "-lineinfo").has_debug_info());
}

TEST(Command, NamesSideFiles) {
  EXPECT_EQ(parsed(Dialect::Gcc, "-g -gsplit-dwarf --coverage -fstack-usage -fcallgraph-info")
                .side_files("d.x/a.c.o"),
            (Strings{"d.x/a.c.ci", "d.x/a.c.dwo", "d.x/a.c.gcno", "d.x/a.c.su"}));
  EXPECT_EQ(parsed(Dialect::Clang,
                   "-gsplit-dwarf -ftime-trace -fsave-optimization-record "
                   "--serialize-diagnostics s.dia")
                .side_files("d.x/a"),
            (Strings{"d.x/a.json", "d.x/a.opt.yaml", "s.dia"}));
}

TEST(Command, NamesProfiles) {
  const auto profiles = [](Dialect dialect, std::string_view line) {
    return join(parsed(dialect, line).profiles("/b/k.o"), " ");
  };
  EXPECT_EQ(profiles(Dialect::Gcc, "-fprofile-generate --coverage"), "");
  EXPECT_EQ(profiles(Dialect::Gcc, "-fbranch-probabilities -fprofile-dir=d"),
            "/b/k.gcda d/b/k.gcda");
  EXPECT_EQ(profiles(Dialect::Gcc, "-fauto-profile"), "fbdata.afdo");
  EXPECT_EQ(profiles(Dialect::Clang, "-fprofile-instr-use"), "default.profdata");
  EXPECT_EQ(profiles(Dialect::Nvcc, "-Xcompiler -O2,-fprofile-use=d"),
            "/b/k.gcda d d/b/k.gcda d/default.profdata");
}

TEST(Command, ParsingItsOwnWordsGivesTheSameArguments) {
  const Strings parts = split_words(
      R"(-D -U -I -l -o -x -MD -MF -include -O -g -f -m -t -Wp, -Wa, -Wl, -Xclang -Xcompiler )"
      R"(-Xptxas -Xarch_host -Xarch_ -Xassembler -Xpreprocessor -mllvm -optf -segaddr --sysroot )"
      R"(-fstack-usage -flto - -- @ = = , , , a b.c ib '' ' ' '"' "'" '\' '$' -DA -DA -Ib)");
  std::mt19937 random(13);
  for (int round = 0; round < 20000; ++round) {
    const auto dialect = static_cast<Dialect>(round % 4);
    Strings words(random() % 7);
    for (std::string& word : words) {
      do {
        word += parts[random() % parts.size()];
      } while (random() % 2 == 0);
    }
    const Command first(dialect, words);
    const Command second(dialect, first.words_where([](const Argument&) { return true; }));
    ASSERT_TRUE(first.arguments() == second.arguments())
        << "dialect " << round % 4 << ": " << shell_join(words) << "\n"
        << grouping(first) << "\n"
        << grouping(second);
  }
}

}  // namespace
}  // namespace kninja

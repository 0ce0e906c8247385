#include "rules/compile/invocation.h"

#include <gmock/gmock.h>

namespace kninja {
namespace {

class InvocationTest : public testing::Test {
 protected:
  /// Of a kernel with this source, in the project /root and the scratch folder /s.
  Invocation invocation(Family family, Language language, const Strings& flags,
                        const std::string& source) {
    const Toolchain toolchain{family, family == Family::Clang ? family : Family::Gcc, {"cc"}};
    setup_ = llvm::cantFail(compile_setup(language, flags, toolchain, /*is_inline=*/false));
    Invocation made(setup_, "/root", "/s", "SEED");
    made.set_kernel({.source = source});
    return made;
  }

  static std::string line(Invocation made) { return join(made.compile_command(), " "); }

 private:
  CompileSetup setup_;
};

TEST_F(InvocationTest, ForGcc) {
  Invocation gcc = invocation(Family::Gcc, Language::C, {"-O2", "-Iinclude"}, "src/k.c");
  gcc.set_macros({{"N", "4"}});
  EXPECT_EQ(line(gcc),
            "cc -O2 -Iinclude -DN=4 -fno-canonical-system-headers -ffile-prefix-map=/s=. "
            "-fdebug-prefix-map=/root=. -x c src/k.c -ffunction-sections -fdata-sections "
            "-fdiagnostics-color=always -fno-gnu-unique -frandom-seed=SEED -Wp,-v -MD -MT object "
            "-MF /s/kninja.deps -Wp,-MD,/s/kninja.deps -c -o /s/kninja.o");
  EXPECT_EQ(join(gcc.preprocess_command({"-dD"}), " "),
            "cc -O2 -Iinclude -DN=4 -fno-canonical-system-headers -ffile-prefix-map=/s=. "
            "-fdebug-prefix-map=/root=. -x c src/k.c -dD -w -E");
  EXPECT_TRUE(gcc.files().empty());
}

TEST_F(InvocationTest, ForClang) {
  EXPECT_EQ(line(invocation(Family::Clang, Language::Cpp, {"-O2"}, "k.cpp")),
            "cc -O2 -ffile-prefix-map=/s=. -fdebug-prefix-map=/root=. -x c++ k.cpp "
            "-ffunction-sections -fdata-sections -fdiagnostics-color=always -Wp,-v -MD -MT object "
            "-MF /s/kninja.deps -Xclang -sys-header-deps -c -o /s/kninja.o");
}

TEST_F(InvocationTest, TheUsersChoicePrevails) {
  const Strings flags = {"-fno-function-sections", "-frandom-seed=mine"};
  const std::string text = line(invocation(Family::Gcc, Language::C, flags, "k.c"));
  EXPECT_FALSE(contains_any(text, {"-ffunction-sections", "SEED"})) << text;
  EXPECT_THAT(text, testing::HasSubstr("-fdata-sections"));
}

TEST_F(InvocationTest, MembersOfABatchKeepTheirOwnBudgets) {
  Invocation batch = invocation(Family::Gcc, Language::Cpp, {"-O3"}, "k.cpp");
  EXPECT_FALSE(contains(line(batch), "--param"));
  batch.set_batch("text", 3);
  EXPECT_THAT(line(batch), testing::HasSubstr("-x c++ /s/kninja.batch.cpp"));
  EXPECT_THAT(line(batch),
              testing::HasSubstr(
                  "-fno-ipa-icf -fno-devirtualize-speculatively --param=large-unit-insns=30000 "
                  "--param=max-inline-insns-auto=60"));
  EXPECT_EQ(batch.files().at(0).text, "text");
}

TEST_F(InvocationTest, InlineCodeIsAFileThatGivesItsOwnName) {
  Invocation gcc = invocation(Family::Gcc, Language::C, {}, "");
  gcc.set_kernel(
      {.source = "a\"b.c", .is_inline = true, .text = std::string("\xef\xbb\xbfint k;")});
  EXPECT_EQ(gcc.source(), "/s/kninja.unit.c");
  EXPECT_EQ(gcc.files().at(0).text, "#line 1 \"a\\\"b.c\"\nint k;\n");
}

TEST_F(InvocationTest, NoTextOfTheUsersMeetsNvccsShell) {
  Invocation nvcc = invocation(Family::Nvcc, Language::Cuda, {"-DA=$(a)", "-I$(b)"}, "$(c)/k.cu");
  nvcc.set_macros({{"D", "$(d), 1"}});
  const std::string text = join(nvcc.compile_command(), " ");
  EXPECT_FALSE(contains(text, "$(")) << text;
  EXPECT_THAT(text, testing::HasSubstr("-Xcompiler -imacros -Xcompiler /s/kninja.macros.h"));
  ASSERT_EQ(nvcc.files().size(), 2);
  EXPECT_EQ(nvcc.without_aliases(nvcc.files()[0].text), "#include \"$(c)/k.cu\"\n");
  EXPECT_EQ(nvcc.files()[1].text,
            "#ifdef __CUDACC_VER_MAJOR__\n#define A $(a)\n#define D $(d), 1\n#endif\n");
  EXPECT_THAT(nvcc.without_aliases(text), testing::HasSubstr(" -I$(b) "));
}

TEST(CompileSetup, FlagsThatAskForNoObjectAreRefused) {
  for (const Strings& flags : std::vector<Strings>{{"-E"}, {"-S"}, {"-o", "x"}, {"-x", "c++"}}) {
    Expected<CompileSetup> setup = compile_setup(Language::C, flags, {.command = {"cc"}}, false);
    ASSERT_FALSE(setup) << flags[0];
    EXPECT_THAT(llvm::toString(setup.takeError()), testing::HasSubstr(join(flags, " ")));
  }
}

}  // namespace
}  // namespace kninja

#include "rules/symbols/c_header.h"

#include <gtest/gtest.h>

#include "rules/constants/tables.h"
#include "rules/symbols/library_header.h"
#include "tests/unit/mutation.h"

namespace kninja {
namespace {

std::string prototype_of_f(std::string text) {
  return prototypes({.text = std::move(text)}, {"f"});
}

TEST(Header, DeclaresPlainSignatures) {
  const std::pair<const char*, const char*> cases[] = {
      {"extern \"C\" int f() {}", "int f(void);\n"},
      {"void f(const float* __restrict__ x, std::size_t n) {}",
       "void f(const float* /* x */, size_t /* n */);\n"},
      {"__attribute__((hot)) _Bool f(int a[4], unsigned) {}", "bool f(int* /* a */, unsigned);\n"},
      {"void f(const Tensor*, Tensor**, float m[2][2]) {}",
       "void f(const void*, void*, void* /* m */);\n"},
      {"#define T float\ntypedef T real; using index = long;\nreal f(index) {}",
       "float f(long);\n"},
      {"void f(cudaStream_t) {}", "void f(struct CUstream_st*);\n"},
  };
  for (const auto& [text, expected] : cases) EXPECT_EQ(prototype_of_f(text), expected);
}

TEST(Header, NeverGuesses) {
  for (const char* text :
       {"void f(Tensor t) {}", "void f(int& n) {}", "void f(int, ...) {}",
        "void f(int (*g)(int)) {}", "__global__ void f(int* p) {}",
        "__attribute__((ms_abi)) int f(int) {}", "#if A\nint f() {}\n#else\nlong f() {}\n#endif",
        "typedef int* P; void f(const P p) {}", "#if A\n#define T int\n#endif\nT f() {}",
        "DEFINE(f)", "void f(long Q, unsigned Wide w) {}", "float f(x) float x; { return x; }",
        "int (*f(int))(int) {}"}) {
    EXPECT_EQ(prototype_of_f(text), "/* f is exported; declare it yourself. */\n") << text;
  }
}

TEST(Header, UsesAVariantsSymbolAndTypes) {
  const Kernel kernel{.entry = "f",
                      .symbol = "f_double",
                      .variant = {{"T", "double"}},
                      .text = "#ifndef T\n#define T float\n#endif\nT f(T) {}"};
  EXPECT_EQ(prototypes(kernel, {"_Z1gv", "f_double"}), "double f_double(double);\n");
}

TEST(Header, GuardsDifferForSimilarNames) {
  const auto guard = [](const std::string& name) {
    const std::string text = library_header(name, "");
    return std::string(split(text.substr(text.find("#ifndef")), "\n").at(0));
  };
  EXPECT_NE(guard("a-b"), guard("a.b"));
  EXPECT_NE(guard("a-b"), guard("a_b"));
}

TEST(Header, DeclaresConstantsAndStreams) {
  const Constants constants{.tensors = {{.symbol = "table", .declared = true}}};
  const std::string text =
      library_header("ops", constants_declarations("ops", constants, Audience::Kernel) +
                                "void f(struct CUstream_st*);\n");
  for (const char* part : {"table_start[]", "table_end[]", "struct CUstream_st;\n"})
    EXPECT_TRUE(contains(text, part)) << part;
}

TEST(Header, AnySourceGivesOneLineForAnExport) {
  for (unsigned seed = 0; seed < 2000; ++seed) {
    const std::string text = prototypes({.text = mutated_source(seed)}, {"kernel"});
    ASSERT_EQ(std::ranges::count(text, '\n'), 1) << seed;
  }
}

}  // namespace
}  // namespace kninja

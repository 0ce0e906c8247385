#include "rules/batch/header_words.h"

#include <gtest/gtest.h>

#include "tests/unit/mutation.h"
#include "toolchains/support/text.h"

namespace kninja {
namespace {

/// What is known of the word x: Exposed, Global, Called, Qualified.
std::string uses_of_x(std::string_view text, bool is_c = false) {
  const Tokens tokens = tokenize(text, false);
  const WordUses uses = read_header_words(tokens, tokens.size(), is_c)["x"];
  return cat(uses.exposed ? "E" : "", uses.global ? "G" : "",
             uses.called || uses.called_as_template ? "C" : "", uses.qualified ? "Q" : "");
}

TEST(HeaderWords, FindEveryWayToDeclareAGlobalName) {
  for (const char* text : {
           "int x;",
           "int a, *x[2];",
           "void (*x)(int);",
           "int (x)(int);",
           "int (S::*x)();",
           "template <class T> requires A<T> && (N > 1) T x(T);",
           "template <class T> requires requires(T t) { t + t; } T x(T);",
           "enum { a = f(1), x };",
           "static union { int x; };",
           "auto [a, x] = f();",
           "using std::x;",
           "extern \"C\" { int x; }",
           "namespace { int x; }",
           "inline namespace v { int x; }",
           "namespace a { extern \"C\" int x; }",
           "namespace a { extern \"C\" { int x; } }",
           "namespace a { int x; } using namespace a;",
           "struct S { friend int x(S); };",
           "void f() { extern int x; }",
           "template <class T> int f() { int x(void); return 1; }",
           "void f(struct x* p);",
       })
    EXPECT_TRUE(uses_of_x(text).starts_with("EG")) << text;
  for (const char* text : {"struct s { enum { x } e; };", "struct s { struct x { int n; } m; };"})
    EXPECT_EQ(uses_of_x(text, /*is_c=*/true), "EG") << text;
}

TEST(HeaderWords, TellOtherUsesApart) {
  const std::pair<const char*, const char*> cases[] = {
      {"void f(int x) { int y = x; }", ""},
      {"void f(void (*x)(int));", ""},
      {"struct S { int x(int); struct x {}; enum { x }; };", ""},
      {"template <class x, int N = (1 > 2)> void f();", ""},
      {"int f(S s) { return s.x(1); }", "Q"},
      {"template <class T> void S<T>::x() {}", "Q"},
      {"namespace a { A<int> x(int); }", "E"},
      {"template <class T> int f(T t) { return x(t); }", "C"},
      {"template <class T> int f(T t) { return 1 > x<int>(t); }", "C"},
      {"namespace a { template <class T> bool v = 1 > x(T()); }", "EC"},
  };
  for (const auto& [text, uses] : cases) EXPECT_EQ(uses_of_x(text), uses) << text;
}

TEST(HeaderWords, CountEveryIdentifierOfAnyText) {
  for (unsigned seed = 0; seed < 2000; ++seed) {
    const std::string text = mutated_source(seed);
    const Tokens tokens = tokenize(text, false);
    ptrdiff_t count = 0;
    for (const auto& [word, uses] : read_header_words(tokens, tokens.size(), seed % 2 == 0)) {
      ASSERT_TRUE(uses.exposed || !uses.global) << seed;
      count += uses.count;
    }
    ASSERT_EQ(count, std::ranges::count_if(tokens, &Token::is_identifier)) << seed;
  }
}

}  // namespace
}  // namespace kninja

#include "rules/source/declarations.h"

#include <gtest/gtest.h>

#include "rules/source/declaration_effects.h"
#include "tests/unit/mutation.h"
#include "toolchains/support/text.h"

namespace kninja {
namespace {

std::vector<Declaration> declarations_in(std::string_view text) {
  const Tokens tokens = tokenize(text, false);
  return find_declarations(tokens, 0, tokens.size());
}

/// Each name after the first letter of its kind, and "?" for a declaration that is unsure.
std::string names_in(std::string_view text) {
  constexpr std::string_view kLetters = "TFVENIO";
  Strings parts;
  for (const Declaration& declaration : declarations_in(text)) {
    if (declaration.unsure) parts.emplace_back("?");
    for (const Name& name : declaration.names)
      parts.push_back(cat(kLetters.substr(static_cast<size_t>(name.kind), 1), ":", name.text));
  }
  return join(parts, " ");
}

TEST(Declarations, FindsNames) {
  const std::pair<const char*, const char*> cases[] = {
      {"int a, *b = f(1, 2), c[2] = {1, 2};", "V:a V:b V:c"},
      {"static inline T f(int x) { int y; } T g();", "F:f F:g"},
      {"void (*call)(int); int n(4);", "V:call V:n"},
      {"typedef struct s { int x; } t, *p;", "T:s T:t T:p"},
      {"enum e { a = f(1, 2), b }; enum class c : int { d };", "T:e E:a E:b T:c"},
      {"template <class T, int N = (1 > 2)> struct S final : B<T> {};", "T:S"},
      {"template <class T> auto f(T t) -> decltype(t) { return t; }", "F:f"},
      {"int a = f<1, b>(), c = 1 < 2, d;", "V:a V:c V:d"},
      {"using T = int; using std::min; using namespace a::b;", "T:T I:min O:b"},
      {"namespace a::b { int x; } namespace c = a;", "N:a N:b V:x T:c"},
      {"bool operator()(A a); static_assert(1, \"\");", "F:operator"},
      {"[[nodiscard]] __attribute__((cold)) int f() noexcept(true) {} int x;", "F:f V:x"},
      {"S::S() : a{1}, b(2) {} int x;", "F:S V:x"},
      {"template <class T> requires A<T> || (N > 1) && b::c<T> T f(T);", "F:f"},
      {"T (f)(int), g;", "F:f V:g"},
      {"int f() try {} catch (...) {} int x;", "F:f V:x"},
      {"auto f = [](int) { return 1; }; int x;", "V:f V:x"},
  };
  for (const auto& [text, names] : cases) EXPECT_EQ(names_in(text), names) << text;
}

TEST(Declarations, DoesNotMissANameInParentheses) {
  for (const char* text : {"int (max)(int);", "T (max)(T a) {}", "std::size_t (max)(T);"})
    EXPECT_TRUE(contains(names_in(text), ":max")) << text;
}

TEST(Declarations, AdmitsDoubt) {
  for (const char* text : {"MACRO(x);", "int x", "}", "namespace a {", "int f() {",
                           "int a = b < c, d = e > f;", "keyword T x;", "auto [a, b] = f();"})
    EXPECT_TRUE(contains(names_in(text), "?")) << text;
}

TEST(Declarations, InheritFromTheirScope) {
  const auto found = declarations_in(
      "namespace a { inline namespace v { namespace { extern \"C\" { int x; } } } } int y;");
  ASSERT_EQ(found.size(), 4U);
  EXPECT_EQ(found[2].space, "a");
  EXPECT_TRUE(found[2].internal && found[2].c_linkage);
  EXPECT_TRUE(found[3].space.empty() && !found[3].internal && !found[3].c_linkage);
}

TEST(Declarations, TellDefinitionsApart) {
  const auto defines = [](std::string_view text) {
    const Declaration declaration = declarations_in(text).at(0);
    return declaration.defines(declaration.names.at(0));
  };
  for (const char* text : {"int x;", "extern int x = 1;", "int f() {}"})
    EXPECT_TRUE(defines(text)) << text;
  for (const char* text : {"extern int x;", "extern \"C\" int x;", "int f();", "struct s {};"})
    EXPECT_FALSE(defines(text)) << text;
}

TEST(Declarations, NoteWhatMattersToABatch) {
  EXPECT_TRUE(declarations_in("const char* const p = 0;").at(0).is_const);
  EXPECT_FALSE(declarations_in("const char* p = 0;").at(0).is_const);
  EXPECT_TRUE(declarations_in("template int f<int>();").at(0).instantiates);
  EXPECT_TRUE(declarations_in("int x asm(\"y\");").at(0).has_asm);
  EXPECT_EQ(declarations_in("template <> struct a::b::S<int> {};").at(0).names.at(0).qualifier,
            "a");
}

TEST(Declarations, FindTheNamesThatCHoists) {
  const Tokens tokens = tokenize("struct a { enum e { x = f(1, y), z } m; struct b* p; } v;");
  EXPECT_TRUE(nested_c_names(tokens, find_declarations(tokens, 0, tokens.size()).at(0)) ==
              (NameSet{"a", "e", "x", "z"}));
}

TEST(Declarations, TellWhichVariablesCouldRunCode) {
  const auto runs = [](std::string_view text) {
    const Tokens tokens = tokenize(text);
    return may_run_code(tokens, find_declarations(tokens, 0, tokens.size()).at(0));
  };
  for (const char* text : {"static T x;", "int x = f();", "int x = 1 / y;", "static T x(y);",
                           "struct S { static inline T x; };", "T x(a & b);", "T x(new U);",
                           "T x(a or b);", "void* x(y);", "T x(a<b, const C>());"})
    EXPECT_TRUE(runs(text)) << text;
  for (const char* text :
       {"alignas(N) static const uint8_t x[2] = {1, 2};", "constexpr T x = f();", "extern T x;",
        "T f(int);", "T f(T t) { static T x; }", "struct S { static inline T f(); };",
        "void f(T& t);", "T f(U u);", "T f(U& u, const V& v);"})
    EXPECT_FALSE(runs(text)) << text;
}

TEST(Declarations, ListAttributes) {
  const Tokens tokens = tokenize("__attribute__((__used__, aligned(n))) [[gnu::cold]] int x[a];");
  EXPECT_TRUE(attributes_in(tokens, 0, tokens.size()) ==
              (NameSet{"used", "aligned", "gnu", "cold"}));
}

TEST(Declarations, AnyTokensGiveRangesInOrder) {
  for (unsigned seed = 0; seed < 2000; ++seed) {
    const std::string text = mutated_source(seed);
    Tokens tokens = tokenize(text);
    std::erase_if(tokens, [](const Token& token) { return token.kind == TokenKind::Directive; });
    attributes_in(tokens, 0, tokens.size());
    size_t end = 0;
    for (const Declaration& found : find_declarations(tokens, 0, tokens.size())) {
      ASSERT_TRUE(end <= found.begin && found.begin <= found.body && found.body <= found.end)
          << seed;
      end = found.end;
      nested_c_names(tokens, found);
      for (const Name& name : found.names) ASSERT_LT(name.at, end) << seed;
    }
    ASSERT_LE(end, tokens.size()) << seed;
  }
}

}  // namespace
}  // namespace kninja

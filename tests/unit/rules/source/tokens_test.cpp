#include "rules/source/tokens.h"

#include <gtest/gtest.h>

#include "rules/batch/outline.h"
#include "rules/source/preprocessed.h"
#include "tests/unit/mutation.h"

namespace kninja {
namespace {

std::string spelled(std::string_view text) {
  Strings parts;
  for (const Token& token : tokenize(text)) parts.emplace_back(token.text);
  return join(parts, "|");
}

bool is_irregular(std::string_view text) {
  Lexer lexer(text);
  while (lexer.next().kind != TokenKind::End) continue;
  return lexer.irregular();
}

Outline outline_of(std::string text) { return make_outline({.text = std::move(text)}); }

TEST(Tokens, SplitsAsACompilerDoes) {
  EXPECT_EQ(spelled("a::b->c&&d...>>"), "a|::|b|->|c|&&|d|...|>|>");
  EXPECT_EQ(spelled("1'000 1e+3f .5 0x1p-2 1+2"), "1'000|1e+3f|.5|0x1p-2|1|+|2");
  EXPECT_EQ(spelled(R"("a\"//" '\'' x)"), R"("a\"//"|'\''|x)");
  EXPECT_EQ(spelled("u8R\"x()\"\n)x\" y"), "u8R\"x()\"\n)x\"|y");
  EXPECT_EQ(spelled("\xEF\xBB\xBFx /* y */ z // a \\\r\n b\nc"), "x|z|c");
  EXPECT_EQ(spelled("it's }\nx"), "it|'s }|x");
}

TEST(Tokens, ADirectiveIsOneToken) {
  const Tokens tokens = tokenize("/**/ # define F(a) /*\n*/ a \\\r\n + 1 // c\nx # y");
  ASSERT_EQ(tokens.size(), 4U);
  const Directive directive = parse_directive(tokens[0]);
  EXPECT_EQ(directive.keyword, "define");
  EXPECT_EQ(directive.macro(), "F");
  EXPECT_EQ(directive.rest, "F(a) a + 1");
  EXPECT_EQ(tokens[2].kind, TokenKind::Punctuation);
}

TEST(Tokens, SaysWhenItCouldBeWrong) {
  for (const char* text : {"ab\\\ncd", "/\\\n/ x", "/* x", "R\"(x"})
    EXPECT_TRUE(is_irregular(text)) << text;
  EXPECT_FALSE(is_irregular("ab \\\ncd /**/"));
}

TEST(Tokens, QuotedBytesComeBack) {
  std::mt19937 random(1);
  for (int i = 0; i < 300; ++i) {
    std::string text(random() % 8, ' ');
    for (char& c : text) c = static_cast<char>(1 + random() % 255);
    EXPECT_EQ(string_value(c_quote(text)), text) << c_quote(text);
  }
  EXPECT_EQ(string_value("R\"x(a\\n)x\""), "a\\n");
}

TEST(Tokens, SkipsBrackets) {
  const Tokens tokens = tokenize("( [ \")\" ] ) x (");
  EXPECT_EQ(skip_brackets(tokens, 0, tokens.size()), 5U);
  EXPECT_EQ(skip_brackets(tokens, 6, tokens.size()), tokens.size());
}

TEST(Tokens, AnyBytesGiveTokensInOrder) {
  for (unsigned seed = 0; seed < 2000; ++seed) {
    const std::string text = mutated_source(seed);
    const char* end = text.data();
    for (const Token& token : tokenize(text)) {
      ASSERT_TRUE(!token.text.empty() && token.text.data() >= end) << seed;
      end = token.text.data() + token.text.size();
      if (token.kind == TokenKind::Directive) parse_directive(token).macro();
      if (token.kind == TokenKind::String) string_value(token.text);
    }
    ASSERT_TRUE(end <= text.data() + text.size()) << seed;
  }
}

TEST(Preprocessed, KnowsVendorsPragmasAndFiles) {
  const std::string text =
      "# 1 \"k.c\"\n# 1 \"/usr/include/a.h\" 1 3\na\n# 1 \"/usr/include2/b.h\" 1\n#pragma "
      "pack(1)\nb\n";
  const Preprocessed unit(text, {"/usr/include"});
  ASSERT_EQ(unit.tokens().size(), 2U);
  EXPECT_TRUE(unit.from_vendor(0));
  EXPECT_FALSE(unit.from_vendor(1));
  ASSERT_EQ(unit.pragmas().size(), 1U);
  EXPECT_EQ(unit.pragmas()[0].before, 1U);
  EXPECT_EQ(unit.pragmas()[0].text, "pack(1)");
  EXPECT_EQ(join(entered_files(text), " "), "/usr/include/a.h /usr/include2/b.h");
  EXPECT_TRUE(entered_files("R\"(\n# 4. set \"depth\" 1\n# 4 \"depth\" to 1\n)\"").empty());
}

TEST(Outline, DividesASource) {
  const std::string text =
      "#define N 1\n#if A\n#include <a>\n#endif\n#undef M\n#if B\nint x;\n#endif";
  const Outline outline = outline_of(text);
  EXPECT_FALSE(outline.obstacle);
  EXPECT_TRUE(outline.leading == (std::vector<Macro>{{"N", "1"}}));
  EXPECT_EQ(outline.prelude.size(), 3U);
  EXPECT_TRUE(text.substr(outline.body_offset).starts_with("\n#undef M"));
  EXPECT_EQ(outline.body_line, 4U);
  EXPECT_TRUE(outline.body_macros.contains("M"));
  EXPECT_TRUE(outline.tested.contains("B"));
}

TEST(Outline, FindsObstacles) {
  for (const char* text :
       {"int x;\n#include <a>", "#if A\n#include <a>\nint x;\n#endif", "#include A",
        "#include_next <a>", "#endif", "#if A", "/*", "?\?=define A", "a\rb", " %:define A",
        "#line 4\n#include <a>", "#pragma GCC system_header"}) {
    EXPECT_TRUE(outline_of(text).obstacle) << text;
  }
}

TEST(Outline, TakesAnyBytes) {
  for (unsigned seed = 0; seed < 2000; ++seed) {
    const std::string text = mutated_source(seed);
    const Outline outline = outline_of(text);
    ASSERT_LE(outline.body_offset, text.size()) << seed;
    if (outline.obstacle) continue;
    for (const Token& token : tokenize(std::string_view(text).substr(outline.body_offset)))
      ASSERT_FALSE(token.kind == TokenKind::Directive && parse_directive(token).includes()) << seed;
  }
}

}  // namespace
}  // namespace kninja

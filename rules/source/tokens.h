// A lexer for the C family, for source as written and for a preprocessor's output.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "toolchains/support/text.h"

namespace kninja {

enum class TokenKind : uint8_t {
  End,
  Identifier,
  Number,
  String,
  Character,
  Punctuation,
  Directive
};

/// Points into the text that was lexed. A directive is one token: its whole logical line.
/// Punctuation is one character, except for "::", "->", "&&" and "...".
struct Token {
  std::string_view text;
  TokenKind kind = TokenKind::End;

  [[gnu::always_inline]] bool is(std::string_view other) const { return is_same_text(text, other); }
  bool is_identifier() const { return kind == TokenKind::Identifier; }
};

using Tokens = std::vector<Token>;
using NameSet = std::unordered_set<std::string_view>;

/// Takes any bytes and always ends. Comments and a byte order mark are skipped.
class Lexer {
 public:
  /// Without `directives`, '#' is plain punctuation.
  explicit Lexer(std::string_view text, bool directives = true);

  Token next();
  /// Passes over lines that can hold no directive, comment or literal.
  void skip_plain_lines();

  /// Whether the text read so far splits a token across lines or leaves a comment open, so that
  /// these tokens may not be the compiler's.
  bool irregular() const { return irregular_; }

 private:
  size_t splice_length(size_t at) const;
  void skip_space(bool stop_at_newline);
  TokenKind scan();
  void scan_quoted();
  void scan_raw_string();
  void scan_number();

  std::string_view text_;
  size_t at_ = 0;
  size_t plain_until_ = 0;
  bool directives_;
  bool line_start_ = true;
  bool irregular_ = false;
};

Tokens tokenize(std::string_view text, bool directives = true);

/// A directive with lines joined, comments dropped and each run of space made one space.
struct Directive {
  std::string keyword;  ///< "include". Empty for a lone '#'; digits for a line marker.
  std::string rest;

  bool includes() const;
  bool opens_conditional() const { return keyword.starts_with("if"); }
  /// The name that #define or #undef is about.
  std::string_view macro() const;
};
Directive parse_directive(const Token& token);

/// Every identifier in a source, those inside directives too.
NameSet identifiers_in(std::string_view text);

/// Where `word` next stands with no letter, digit or '_' beside it, in comments and strings too.
size_t find_word(std::string_view text, std::string_view word, size_t from = 0);
inline bool has_word(std::string_view text, std::string_view word) {
  return find_word(text, word) != std::string_view::npos;
}

/// What a string literal stands for. Knows the escapes that compilers write in file names.
std::string string_value(std::string_view literal);

bool has_any(const Tokens& tokens, size_t begin, size_t end, Words words);

/// Just past the bracket that closes the one at `open`, or `end` if none does.
size_t skip_brackets(const Tokens& tokens, size_t open, size_t end);

}  // namespace kninja

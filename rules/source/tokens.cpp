#include "rules/source/tokens.h"

#include <array>
#include <cstring>

namespace kninja {
namespace {

constexpr std::array<bool, 256> kIdentifierChars = [] {
  std::array<bool, 256> table{};
  for (size_t c = 0; c < table.size(); ++c)
    table[c] = is_word_char(static_cast<char>(c)) || c == '$' || c >= 0x80;
  return table;
}();

bool is_identifier_char(char c) { return kIdentifierChars[static_cast<unsigned char>(c)]; }

}  // namespace

Lexer::Lexer(std::string_view text, bool directives) : text_(text), directives_(directives) {
  at_ = text_.size() - without_bom(text_).size();
}

/// The length of the backslash and line end at `at`, or 0. Compilers allow space between them.
size_t Lexer::splice_length(size_t at) const {
  if (at >= text_.size() || text_[at] != '\\') return 0;
  const size_t end = text_.find_first_not_of(" \t\r", at + 1);
  return end != std::string_view::npos && text_[end] == '\n' ? end + 1 - at : 0;
}

void Lexer::skip_space(bool stop_at_newline) {
  while (at_ < text_.size()) {
    const char c = text_[at_];
    if (c == ' ' || c == '\t' || c == '\r' || c == '\f' || c == '\v') {
      ++at_;
    } else if (c == '\n') {
      if (stop_at_newline) return;
      line_start_ = true;
      ++at_;
    } else if (const size_t length = splice_length(at_)) {
      if (at_ > 0 && at_ + length < text_.size()) {
        const char before = text_[at_ - 1];
        const char after = text_[at_ + length];
        irregular_ |= (is_identifier_char(before) && is_identifier_char(after)) || before == '/';
      }
      at_ += length;
    } else if (c == '/' && text_.substr(at_, 2) == "//") {
      while (at_ < text_.size() && text_[at_] != '\n')
        at_ += std::max<size_t>(splice_length(at_), 1);
    } else if (c == '/' && text_.substr(at_, 2) == "/*") {
      const size_t end = text_.find("*/", at_ + 2);
      irregular_ |= end == std::string_view::npos;
      at_ = end == std::string_view::npos ? text_.size() : end + 2;
    } else {
      return;
    }
  }
}

/// An open quote ends with its line, as in the prose of an "#if 0" block.
void Lexer::scan_quoted() {
  const char quote = text_[at_++];
  while (at_ < text_.size() && text_[at_] != '\n') {
    if (text_[at_] == '\\') {
      at_ = std::min(at_ + std::max<size_t>(splice_length(at_), 2), text_.size());
    } else if (text_[at_++] == quote) {
      return;
    }
  }
}

void Lexer::scan_raw_string() {
  constexpr size_t kLongestDelimiter = 16;
  const size_t open = text_.substr(at_, kLongestDelimiter + 2).find('(');
  if (open == std::string_view::npos) return scan_quoted();
  const std::string closing = cat(")", text_.substr(at_ + 1, open - 1), "\"");
  const size_t end = text_.find(closing, at_ + open);
  irregular_ |= end == std::string_view::npos;
  at_ = end == std::string_view::npos ? text_.size() : end + closing.size();
}

void Lexer::scan_number() {
  for (++at_; at_ < text_.size(); ++at_) {
    const char c = text_[at_];
    const bool sign = (c == '+' || c == '-') && contains("eEpP", text_.substr(at_ - 1, 1));
    const bool separator = c == '\'' && at_ + 1 < text_.size() && is_word_char(text_[at_ + 1]);
    if (!is_word_char(c) && c != '.' && !sign && !separator) return;
  }
}

TokenKind Lexer::scan() {
  const size_t start = at_;
  const char c = text_[at_];
  if (is_digit(c) || (c == '.' && at_ + 1 < text_.size() && is_digit(text_[at_ + 1]))) {
    scan_number();
    return TokenKind::Number;
  }
  if (is_identifier_char(c)) {
    while (at_ < text_.size() && is_identifier_char(text_[at_])) ++at_;
    if (at_ == text_.size() || text_[at_] != '"' ||
        !is_one_of(text_.substr(start, at_ - start), {"R", "LR", "uR", "UR", "u8R"})) {
      return TokenKind::Identifier;
    }
    scan_raw_string();
    return TokenKind::String;
  }
  if (c == '"' || c == '\'') {
    scan_quoted();
    return c == '"' ? TokenKind::String : TokenKind::Character;
  }
  ++at_;
  if (c == '.' && text_.substr(start, 3) == "...") at_ += 2;
  if ((c == ':' || c == '-' || c == '&') && is_one_of(text_.substr(start, 2), {"::", "->", "&&"})) {
    ++at_;
  }
  return TokenKind::Punctuation;
}

void Lexer::skip_plain_lines() {
  if (at_ < plain_until_) return;
  constexpr std::array<bool, 256> kIsSpecial = [] {
    std::array<bool, 256> table{};
    for (const char c : {'#', '/', '"', '\'', '\\'}) table[c] = true;
    return table;
  }();
  for (plain_until_ = at_;
       plain_until_ < text_.size() && !kIsSpecial[static_cast<unsigned char>(text_[plain_until_])];)
    ++plain_until_;
  const size_t line_end = text_.substr(at_, plain_until_ - at_).rfind('\n');
  if (line_end != std::string_view::npos) at_ += line_end;
}

Token Lexer::next() {
  skip_space(/*stop_at_newline=*/false);
  if (at_ >= text_.size()) return {};
  const size_t start = at_;
  const bool directive = directives_ && line_start_ && text_[at_] == '#';
  line_start_ = false;
  TokenKind kind = scan();
  if (directive) {
    kind = TokenKind::Directive;
    for (skip_space(true); at_ < text_.size() && text_[at_] != '\n'; skip_space(true)) scan();
  }
  return {text_.substr(start, at_ - start), kind};
}

Tokens tokenize(std::string_view text, bool directives) {
  Tokens tokens;
  Lexer lexer(text, directives);
  for (Token token = lexer.next(); token.kind != TokenKind::End; token = lexer.next()) {
    tokens.push_back(token);
  }
  return tokens;
}

bool Directive::includes() const {
  return is_one_of(keyword, {"include", "include_next", "import"});
}

std::string_view Directive::macro() const {
  if (keyword != "define" && keyword != "undef") return {};
  return Lexer(rest, false).next().text;
}

Directive parse_directive(const Token& token) {
  std::string joined;
  std::string_view text = token.text.substr(1);
  if (contains(text, "\\")) {
    joined = replace_all(replace_all(text, "\\\r\n", ""), "\\\n", "");
    text = joined;
  }
  Lexer lexer(text, false);
  Directive directive{std::string(lexer.next().text), ""};
  const char* previous_end = nullptr;
  for (Token part = lexer.next(); part.kind != TokenKind::End; part = lexer.next()) {
    if (previous_end != nullptr && previous_end != part.text.data()) directive.rest += ' ';
    directive.rest += part.text;
    previous_end = part.text.data() + part.text.size();
  }
  return directive;
}

NameSet identifiers_in(std::string_view text) {
  NameSet names;
  Lexer lexer(text, false);
  for (Token token = lexer.next(); token.kind != TokenKind::End; token = lexer.next()) {
    if (token.is_identifier()) names.insert(token.text);
  }
  return names;
}

size_t find_word(std::string_view text, std::string_view word, size_t from) {
  while (const void* found = from < text.size() ? ::memmem(text.data() + from, text.size() - from,
                                                           word.data(), word.size())
                                                : nullptr) {
    const size_t at = static_cast<const char*>(found) - text.data();
    const size_t end = at + word.size();
    if ((at == 0 || !is_word_char(text[at - 1])) &&
        (end == text.size() || !is_word_char(text[end])))
      return at;
    from = at + 1;
  }
  return std::string_view::npos;
}

std::string string_value(std::string_view literal) {
  if (const size_t quote = literal.find('"'); quote > 0 && quote != std::string_view::npos) {
    const size_t open = literal.find('(');
    return std::string(literal.substr(open + 1, literal.rfind(')') - open - 1));
  }
  std::string value;
  for (size_t i = 1; i + 1 < literal.size(); ++i) {
    if (literal[i] != '\\') {
      value += literal[i];
    } else if (is_digit(literal[++i])) {
      int code = 0;
      for (const size_t end = std::min(i + 3, literal.size()); i < end && is_digit(literal[i]);
           ++i) {
        code = code * 8 + (literal[i] - '0');
      }
      --i;
      value += static_cast<char>(code);
    } else {
      value += literal[i] == 'n' ? '\n' : literal[i] == 't' ? '\t' : literal[i];
    }
  }
  return value;
}

bool has_any(const Tokens& tokens, size_t begin, size_t end, Words words) {
  return std::any_of(tokens.data() + begin, tokens.data() + end,
                     [&](const Token& token) { return is_one_of(token.text, words); });
}

size_t skip_brackets(const Tokens& tokens, size_t open, size_t end) {
  int depth = 0;
  for (size_t i = open; i < end; ++i) {
    if (tokens[i].kind != TokenKind::Punctuation) continue;
    const char c = tokens[i].text[0];
    if (c == '(' || c == '[' || c == '{') ++depth;
    if ((c == ')' || c == ']' || c == '}') && --depth <= 0) return i + 1;
  }
  return end;
}

}  // namespace kninja

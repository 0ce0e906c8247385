#include "rules/batch/header_words.h"

#include "rules/source/declarations.h"
#include "toolchains/support/text.h"

namespace kninja {
namespace {

/// The words that an expression can follow. After any other, a word is being declared.
bool starts_expression(std::string_view word) {
  return is_one_of(
      word,
      {"return",   "else",     "do",       "throw",  "case",          "co_return", "co_yield",
       "co_await", "not",      "and",      "or",     "xor",           "bitand",    "bitor",
       "compl",    "not_eq",   "and_eq",   "or_eq",  "xor_eq",        "sizeof",    "requires",
       "delete",   "__real__", "__imag__", "__real", "__extension__", "__imag",    "__alignof__"});
}

class WordReader {
 public:
  WordReader(const Tokens& tokens, size_t end, bool is_c)
      : tokens_(tokens), end_(end), is_c_(is_c) {}

  HeaderWords read() {
    for (size_t at = 0; at < end_; ++at)
      opens_enums_ |= text(at) == "using" && text(at + 1) == "enum";
    for (size_t at = 0; at < end_; ++at) {
      const Token& token = tokens_[at];
      if (token.is_identifier()) {
        read_word(at);
      } else if (token.kind == TokenKind::Punctuation) {
        read_punctuation(at);
      }
    }
    if (opens_namespace_globally_) {
      for (auto& [word, uses] : words_) uses.global = uses.exposed;
    }
    return std::move(words_);
  }

 private:
  /// What has been seen since the last ';' or '}'.
  struct Statement {
    bool is_namespace = false;
    bool is_inline = false;
    bool is_enum = false;
    bool is_class = false;
    bool is_using = false;
    bool reaches_out = false;  ///< Has "friend" or "extern".
    bool c_linkage = false;
    bool has_equals = false;
  };
  struct Scope {
    bool exposed = true;
    bool global = true;
    Statement statement;
    bool is_block = false;  ///< Braces that are no class's.
  };

  std::string_view text(size_t at) const { return at < end_ ? tokens_[at].text : ""; }

  /// Just past the parameters of "template <", or 0 if their end is not plain to see.
  size_t end_of_parameters(size_t at) const {
    for (int depth = 0; at < end_ && !is_one_of(text(at), {";", "{", "operator"});) {
      depth += text(at) == "<" ? 1 : text(at) == ">" ? -1 : 0;
      at = text(at) == "(" ? skip_brackets(tokens_, at, end_) : at + 1;
      if (depth == 0) return at;
    }
    return 0;
  }

  /// "struct x* p" declares x in the namespace, wherever it stands. In C, so does a definition.
  bool is_outer_tag(size_t at) const {
    if (!is_one_of(text(at - 1), {"struct", "class", "union", "enum"})) return false;
    return is_c_ || !(is_one_of(text(at + 1), {"{", ":", ";", "final", "<", "::"}) ||
                      (text(at - 1) == "class" && is_one_of(text(at + 1), {",", ">", "="})));
  }

  /// A prototype inside a function needs no "extern", and in C a call can stand for one.
  bool is_inner_prototype(size_t at) const {
    if (text(at + 1) != "(") return false;
    if (is_c_) return true;
    const std::string_view first = text(at + 2);
    const bool has_parameters =
        first == ")" || is_builtin_type(first) || is_specifier(first) || first.ends_with("_t") ||
        (at + 3 < end_ && tokens_[at + 2].is_identifier() && tokens_[at + 3].is_identifier()) ||
        (is_one_of(text(at + 3), {"*", "&"}) && is_one_of(text(at + 4), {",", ")"}));
    return scopes_.back().is_block && has_parameters && at > 0 &&
           (is_one_of(text(at - 1), {"*", "&"}) ||
            (tokens_[at - 1].is_identifier() && !starts_expression(text(at - 1)))) &&
           text(skip_brackets(tokens_, at + 1, end_)) == ";";
  }

  bool is_exposed(size_t at) const {
    const Scope& scope = scopes_.back();
    if (is_qualified(tokens_, at)) return scope.exposed && scope.statement.is_using;
    return (at >= parameters_end_ && (scope.exposed || scope.statement.reaches_out)) ||
           is_outer_tag(at) || is_inner_prototype(at) ||
           (text(at - 1) == "*" && text(at - 2) == "::");
  }

  bool is_called(size_t at) const {
    if (is_c_ || !is_one_of(text(at + 1), {"(", "<"}) || is_qualified(tokens_, at)) return false;
    if (text(at + 1) == "(" && text(at + 2) == ")") return false;  // No argument leads anywhere.
    if (at > 0 && tokens_[at - 1].is_identifier()) return starts_expression(text(at - 1));
    // Outside brackets and initialisers, '>' can only end a return type.
    return text(at - 1) != ">" || scopes_.size() > namespaces_.size() + 1 ||
           scopes_.back().statement.has_equals;
  }

  void read_word(size_t at) {
    const std::string_view word = text(at);
    Scope& scope = scopes_.back();
    Statement& statement = scope.statement;
    WordUses& uses = words_[word];
    ++uses.count;
    uses.qualified |= is_qualified(tokens_, at) || at < offsetof_end_;
    if (word == "__builtin_offsetof") offsetof_end_ = skip_brackets(tokens_, at + 1, end_);
    (text(at + 1) == "<" ? uses.called_as_template : uses.called) |= is_called(at);
    if (is_exposed(at)) {
      uses.exposed = true;
      uses.global |= scope.global || statement.c_linkage;
    }
    if (word == "template" && text(at + 1) == "<" && at >= parameters_end_)
      parameters_end_ = end_of_parameters(at + 1);
    if ((word == "namespace" || word == "enum") && statement.is_using)
      opens_namespace_globally_ |= scope.exposed && scope.global;
    statement.is_namespace |= word == "namespace";
    statement.is_inline |= word == "inline";
    statement.is_enum |=
        word == "enum" && (opens_enums_ || !is_one_of(text(at + 1), {"class", "struct"}));
    statement.is_class |= at >= parameters_end_ && is_one_of(word, {"struct", "class", "union"});
    statement.is_using |= word == "using";
    statement.reaches_out |= word == "friend" || word == "extern";
    statement.c_linkage |= word == "extern" && text(at + 1) == "\"C\"";
  }

  /// As in "void (*name)(int)" and "int (name)(int)".
  bool may_hold_declarator(size_t open) const {
    return is_one_of(text(open + 1), {"*", "&", "&&", "(", "^"}) ||
           (is_one_of(text(open + 2), {")", "(", "["}) && !is_builtin_type(text(open + 1)));
  }

  void open_brace(size_t at) {
    const Scope outer = scopes_.back();
    const Statement& head = outer.statement;
    const bool is_linkage_block = text(at - 2) == "extern" && text(at - 1).starts_with('"');
    Scope inner{false, outer.global || head.c_linkage};
    if (is_linkage_block || head.is_namespace) {
      inner.exposed = true;
      if (head.is_namespace && !head.is_inline && text(at - 1) != "namespace") inner.global = false;
      namespaces_.push_back(scopes_.size());
    } else {
      inner.exposed =
          (head.is_enum && (outer.exposed || is_c_)) || (outer.exposed && text(at - 1) == "union");
    }
    inner.is_block = !inner.exposed && (!head.is_class || text(at - 1) == ")");
    scopes_.push_back(inner);
  }

  void read_punctuation(size_t at) {
    const std::string_view mark = text(at);
    Scope& scope = scopes_.back();
    if (mark == ";") {
      scope.statement = {};
    } else if (mark == "=") {
      scope.statement.has_equals |= at >= parameters_end_;
    } else if (mark == "{") {
      open_brace(at);
    } else if (mark == "(" || mark == "[") {
      const bool exposed = scope.exposed || scope.statement.reaches_out;
      scopes_.push_back({exposed && (mark == "[" || may_hold_declarator(at)),
                         scope.global || scope.statement.c_linkage});
    } else if (is_one_of(mark, {"}", ")", "]"}) && scopes_.size() > 1) {
      scopes_.pop_back();
      if (!namespaces_.empty() && namespaces_.back() == scopes_.size()) namespaces_.pop_back();
      if (mark == "}" && text(at + 1) != ",") scopes_.back().statement = {};
    }
  }

  const Tokens& tokens_;
  size_t end_;
  bool is_c_;
  std::vector<Scope> scopes_{1};
  std::vector<size_t> namespaces_;  ///< Which of the scopes are namespaces or linkage blocks.
  size_t parameters_end_ = 0;
  size_t offsetof_end_ = 0;  ///< It names fields with no dot before them.
  bool opens_namespace_globally_ = false;
  bool opens_enums_ = false;
  HeaderWords words_;
};

}  // namespace

HeaderWords read_header_words(const Tokens& tokens, size_t end, bool is_c) {
  return WordReader(tokens, end, is_c).read();
}

bool could_be_namespace_member(const Tokens& tokens, size_t at, bool is_c) {
  return tokens[at].is_identifier() &&
         (at == 0 || !(tokens[at - 1].is(".") || (is_c && tokens[at - 1].is("->"))));
}

bool is_qualified(const Tokens& tokens, size_t at) {
  if (at > 0 && tokens[at - 1].is("template")) --at;
  return at > 0 && is_one_of(tokens[at - 1].text, {"::", ".", "->"});
}

}  // namespace kninja

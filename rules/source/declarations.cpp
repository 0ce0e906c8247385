#include "rules/source/declarations.h"

#include <llvm/ADT/Hashing.h>

#include "toolchains/support/text.h"

namespace kninja {
namespace {

bool is_asm(std::string_view word) { return is_one_of(word, {"asm", "__asm", "__asm__"}); }

bool is_type_of(std::string_view word) {
  return is_one_of(word, {"decltype", "__decltype", "typeof", "__typeof", "__typeof__", "_Atomic",
                          "_BitInt", "__underlying_type"});
}

bool opens(const Token& token) { return token.is("(") || token.is("[") || token.is("{"); }

/// Reads the names out of one declaration, whose extent is known.
class NameReader {
 public:
  NameReader(const Tokens& tokens, Declaration& declaration)
      : tokens_(tokens), out_(declaration), at_(declaration.begin) {}

  void read() {
    while (at_ < out_.body) step();
    if (is_typedef_) {
      for (Name& name : out_.names) {
        if (name.kind != NameKind::Enumerator) name.kind = NameKind::Type;
      }
    }
    out_.unsure |= out_.names.empty() && !nameless_ && !out_.has_asm && !out_.instantiates;
    if (!out_.unsure) return;
    // The members of an unnamed union are the variables.
    const bool open_braces = out_.names.empty();
    for (at_ = out_.begin; at_ < out_.body;
         open_braces && peek().is("{") ? void(++at_) : advance()) {
      const std::string_view word = peek().text;
      if (peek().is_identifier() && !is_builtin_type(word) && !is_specifier(word)) {
        out_.names.push_back(
            {word, peek(1).is("(") ? NameKind::Function : NameKind::Variable, "", at_});
      }
    }
  }

 private:
  const Token& peek(size_t ahead = 0) const {
    static constexpr Token kEnd;
    return at_ + ahead < out_.body ? tokens_[at_ + ahead] : kEnd;
  }
  void advance() { at_ = opens(peek()) ? skip_brackets(tokens_, at_, out_.body) : at_ + 1; }

  void skip_angles() {
    const size_t start = at_;
    for (int depth = 0; at_ < out_.body; advance()) {
      if (peek().is("<") && (peek(1).is("<") || peek(1).is("="))) {
        ++at_;
      } else if (peek().is("<")) {
        ++depth;
      } else if (peek().is(">") && --depth == 0) {
        ++at_;
        return;
      }
    }
    at_ = start + 1;
    out_.unsure = true;
  }

  bool skip_annotation() {
    if (peek().is("[") && peek(1).is("[")) {
      advance();
      return true;
    }
    if (!is_annotation(peek().text)) return false;
    out_.has_asm |= is_asm(peek().text);
    ++at_;
    if (peek().is("(")) advance();
    return true;
  }

  /// Reads a::b<c>::name<d>.
  Name read_name(NameKind kind) {
    Name name{.kind = kind};
    if (peek().is("::")) name.qualifier = tokens_[at_++].text;
    while (true) {
      if (peek().is("~") || peek().is("template")) ++at_;
      if (!peek().is_identifier()) return name;
      name.text = peek().text;
      name.at = at_++;
      if (name.text == "operator") {
        if (peek().is("(")) advance();
        while (at_ < out_.body && !peek().is("(")) ++at_;
        return name;
      }
      if (peek().is("<")) skip_angles();
      if (!peek().is("::")) return name;
      if (name.qualifier.empty()) name.qualifier = name.text;
      ++at_;
    }
  }

  /// Enumerators, and in C the tags nested in a struct, belong to the enclosing scope.
  void read_enumerators(size_t open) {
    const size_t end = skip_brackets(tokens_, open, out_.end);
    for (size_t i = open + 1; i < end;
         i = opens(tokens_[i]) ? skip_brackets(tokens_, i, end) : i + 1) {
      if (tokens_[i].is_identifier() && (i == open + 1 || tokens_[i - 1].is(","))) {
        out_.names.push_back({tokens_[i].text, NameKind::Enumerator, "", i});
      }
    }
  }

  void read_class() {
    const bool is_enum = tokens_[at_++].is("enum");
    const bool scoped = is_enum && (peek().is("class") || peek().is("struct"));
    if (scoped) ++at_;
    while (skip_annotation()) continue;
    const Name name = read_name(NameKind::Type);
    have_type_ = true;
    if (peek().is("final") || peek().is(":")) {
      while (at_ < out_.body && !peek().is("{")) advance();
    } else if (!peek().is("{") && !peek().is(";") && at_ < out_.body) {
      return;  // A use, as in "struct point* p".
    }
    if (!name.text.empty()) out_.names.push_back(name);
    if (!peek().is("{")) return;
    if (is_enum && !scoped) read_enumerators(at_);
    nameless_ = is_enum;
    advance();
  }

  void read_using() {
    const bool directive = peek(1).is("namespace");
    at_ += directive || peek(1).is("typename") ? 2 : 1;
    Name name = read_name(directive ? NameKind::Opened : NameKind::Imported);
    if (!directive && name.qualifier.empty()) name.kind = NameKind::Type;
    out_.unsure |= name.kind == NameKind::Imported ? !peek().is(";") : name.text == "enum";
    out_.names.push_back(name);
    at_ = out_.body;
  }

  void read_declarator() {
    Name name = read_name(NameKind::Variable);
    if (name.text.empty()) return;  // The "A::" of a pointer to member.
    const bool literal = peek(1).kind == TokenKind::Number || peek(1).kind == TokenKind::String;
    if (peek().is("(") && !literal) name.kind = NameKind::Function;
    size_t wraps = 0;  // As in "int (name)(int)".
    while (peek(wraps).is(")") && name.at > out_.begin + wraps &&
           tokens_[name.at - wraps - 1].is("("))
      ++wraps;
    if (wraps > 0 && peek(wraps).is("(")) name.kind = NameKind::Function;
    name.initialized = peek().is("(") && literal;
    for (; at_ < out_.body && !peek().is(",");) {
      if (skip_annotation()) continue;
      if (peek().is("->") && name.kind == NameKind::Function) at_ = out_.body;
      if (!name.initialized && (peek().is(":") || peek().is("requires"))) at_ = out_.body;
      name.initialized |= peek().is("=") || peek().is("{");
      // Any other word here shows that the one before it was no name, but a keyword.
      out_.unsure |= !name.initialized && peek().is_identifier() &&
                     !is_one_of(peek().text, {"const", "volatile", "try"});
      if (name.initialized && peek().is_identifier() && peek(1).is("<")) {
        skip_template_arguments();
      } else {
        advance();
      }
    }
    out_.names.push_back(name);
  }

  /// "f<a, b>()" or "a < b, c": a comma inside closed angles starts no declarator, unless an
  /// initialiser follows it, as in "a < b, c = d > e".
  void skip_template_arguments() {
    bool unsure = out_.unsure;
    const size_t open = ++at_;
    skip_angles();
    for (size_t i = open + 1; i < at_; ++i) {
      unsure |= tokens_[i].is("=") && !tokens_[i + 1].is("=") &&
                !is_one_of(tokens_[i - 1].text, {"=", "!", "<", ">"});
    }
    out_.unsure = unsure;
  }

  /// Names and parenthesised expressions, joined by && and ||.
  void skip_constraint() {
    do {
      at_ += peek().is("|") ? 2 : 1;
      out_.unsure |= peek().is("requires");
      if (peek().is("(")) {
        advance();
      } else {
        read_name(NameKind::Type);
      }
    } while (peek().is("&&") || (peek().is("|") && peek(1).is("|")));
  }

  void read_specifier(std::string_view word) {
    ++at_;
    if (word == "extern" && peek().kind == TokenKind::String) {
      out_.c_linkage = tokens_[at_++].is("\"C\"");
    }
    is_typedef_ |= word == "typedef";
    out_.internal |= word == "static";
    out_.is_extern |= word == "extern";
    out_.is_inline |= contains(word, "inline");
    out_.is_const |= word == "const";
    out_.is_constexpr |= word == "constexpr";
  }

  void step() {
    if (skip_annotation()) return;
    const Token& token = peek();
    if (token.is("template")) {
      ++at_;
      (peek().is("<") ? out_.is_template : out_.instantiates) = true;
      if (peek().is("<")) skip_angles();
    } else if (token.is("requires") && out_.is_template) {
      skip_constraint();
    } else if (token.is("using")) {
      read_using();
    } else if (is_one_of(token.text, {"static_assert", "_Static_assert"})) {
      nameless_ = true;
      at_ = out_.body;
    } else if (is_one_of(token.text, {"struct", "class", "union", "enum"})) {
      read_class();
    } else if (is_type_of(token.text) && peek(1).is("(")) {
      have_type_ = true;
      ++at_;
      advance();
    } else if (is_specifier(token.text)) {
      read_specifier(token.text);
    } else if (is_builtin_type(token.text) || token.is("concept")) {
      have_type_ = true;
      ++at_;
    } else if (token.is_identifier() || token.is("::")) {
      read_type_or_declarator();
    } else {
      read_punctuation();
    }
  }

  void read_type_or_declarator() {
    if (have_type_) return read_declarator();
    const size_t start = at_;
    const Name type = read_name(NameKind::Type);
    have_type_ = true;
    if (!peek().is("(") || peek(1).is("*") || peek(1).is("&")) return;
    // "T (name)(int)", which keeps a macro of that name away, or "T (name);".
    if (peek(1).is_identifier() && peek(2).is(")") &&
        (peek(3).is("(") || (type.qualifier.empty() && peek(3).is(";")))) {
      out_.unsure |= peek(3).is(";");
      out_.names.push_back(
          {peek(1).text, peek(3).is("(") ? NameKind::Function : NameKind::Variable, "", at_ + 1});
      while (at_ < out_.body && !peek().is(",") && !peek().is("->")) advance();
      if (!peek().is(",")) at_ = out_.body;
      return;
    }
    // A constructor or conversion, or else a macro call or a C function with no return type.
    out_.unsure |= type.qualifier.empty();
    at_ = start;
    read_declarator();
  }

  void read_punctuation() {
    // A pointer can be reseated, whatever it points to.
    if (peek().is("*")) out_.is_const = false;
    out_.unsure |= !is_one_of(peek().text, {"*", "&", "&&", "(", ",", ";"}) || !have_type_;
    if (peek().is("(")) {
      ++at_;  // As in "void (*name)(int)": the name is inside.
    } else {
      advance();
    }
  }

  const Tokens& tokens_;
  Declaration& out_;
  size_t at_;
  bool have_type_ = false;
  bool is_typedef_ = false;
  bool nameless_ = false;
};

/// Sets `end` and `body`. A declaration ends at ';', or at the '}' of a function's body.
void find_extent(const Tokens& tokens, size_t limit, Declaration& declaration) {
  bool parameters = false;
  size_t at = declaration.begin;
  while (at < limit && !tokens[at].is(";") && !tokens[at].is("}")) {
    const size_t start = at;
    at = opens(tokens[at]) ? skip_brackets(tokens, at, limit) : at + 1;
    if (tokens[start].is("(") && start > declaration.begin) {
      parameters |= !is_annotation(tokens[start - 1].text) && !is_type_of(tokens[start - 1].text);
    }
    if (!tokens[start].is("{") || !parameters) continue;
    const bool goes_on = at < limit && (tokens[at].is("catch") ||
                                        (tokens[at].kind == TokenKind::Punctuation &&
                                         !is_one_of(tokens[at].text, {"[", "::", "}", ";"})));
    if (goes_on) continue;
    declaration.body = start;
    declaration.end = at;
    declaration.unsure = !tokens[at - 1].is("}");
    return;
  }
  declaration.unsure = at == limit || !tokens[at].is(";");
  declaration.end = declaration.body =
      declaration.unsure ? std::max(at, declaration.begin + 1) : at + 1;
}

/// If a namespace starts at `at`, declares its name, moves past its head and returns its scope.
bool enter_namespace(const Tokens& tokens, size_t& at, size_t end, std::vector<Declaration>& scopes,
                     std::vector<Declaration>& found) {
  const bool is_inline = tokens[at].is("inline") && at + 1 < end && tokens[at + 1].is("namespace");
  if (!is_inline && !tokens[at].is("namespace")) return false;
  Declaration scope = scopes.back();
  bool named = false;
  bool alias = false;
  size_t i = at + (is_inline ? 2 : 1);
  for (; i < end && !tokens[i].is("{") && !tokens[i].is(";");
       i = opens(tokens[i]) ? skip_brackets(tokens, i, end) : i + 1) {
    alias |= tokens[i].is("=");
    if (alias || !tokens[i].is_identifier() || is_annotation(tokens[i].text) ||
        tokens[i].is("inline")) {
      continue;
    }
    Declaration declaration = scope;
    declaration.begin = i;
    declaration.is_inline = is_inline || tokens[i - 1].is("inline");
    declaration.end = declaration.body = i + 1;
    const bool renames = i + 1 < end && tokens[i + 1].is("=");
    declaration.names = {{tokens[i].text, renames ? NameKind::Type : NameKind::Namespace, "", i}};
    found.push_back(std::move(declaration));
    scope.scope = llvm::hash_combine(scope.scope, std::hash<std::string_view>()(tokens[i].text));
    if (!is_inline && !tokens[i - 1].is("inline")) scope.space = tokens[i].text;
    named = true;
  }
  scope.internal |= !named;
  if (!alias) scopes.push_back(scope);
  at = std::min(i + 1, end);
  return true;
}

}  // namespace

bool Declaration::defines(const Name& name) const {
  if (name.kind == NameKind::Function) return body != end;
  return name.kind == NameKind::Variable && (!is_extern || name.initialized);
}

std::vector<Declaration> find_declarations(const Tokens& tokens, size_t begin, size_t end) {
  std::vector<Declaration> found;
  std::vector<Declaration> scopes(1);  // What a declaration inherits from each open brace.
  for (size_t at = begin; at < end;) {
    if (tokens[at].is(";") || tokens[at].is("__extension__")) {
      ++at;
    } else if (tokens[at].is("}") && scopes.size() > 1) {
      scopes.pop_back();
      ++at;
    } else if (tokens[at].is("extern") && at + 2 < end && tokens[at + 2].is("{")) {
      scopes.push_back(scopes.back());
      scopes.back().c_linkage = tokens[at + 1].is("\"C\"");
      at += 3;
    } else if (!enter_namespace(tokens, at, end, scopes, found)) {
      Declaration declaration = scopes.back();
      declaration.begin = at;
      find_extent(tokens, end, declaration);
      NameReader(tokens, declaration).read();
      at = declaration.end;
      found.push_back(std::move(declaration));
    }
  }
  if (scopes.size() > 1) found.push_back({.begin = end, .end = end, .body = end, .unsure = true});
  return found;
}

bool is_builtin_type(std::string_view word) {
  return is_one_of(
      word,
      {"void",        "int",        "float",    "double", "char",   "long",       "unsigned",
       "short",       "signed",     "bool",     "_Bool",  "auto",   "__int128",   "_Complex",
       "__complex__", "__signed__", "_Float16", "__bf16", "__fp16", "__float128", "__auto_type"});
}

bool is_specifier(std::string_view word) {
  return is_one_of(
      word,
      {"const",        "static",    "extern",    "inline",        "__inline",      "__inline__",
       "typedef",      "constexpr", "volatile",  "__volatile__",  "restrict",      "__restrict",
       "__restrict__", "typename",  "register",  "thread_local",  "_Thread_local", "__thread",
       "constinit",    "consteval", "_Noreturn", "__extension__", "_Atomic",       "__const"});
}

bool is_annotation(std::string_view word) {
  return is_asm(word) || is_one_of(word, {"__attribute__", "__attribute", "alignas", "_Alignas",
                                          "__declspec", "noexcept", "throw"});
}

NameSet attributes_in(const Tokens& tokens, size_t begin, size_t end) {
  NameSet names;
  for (size_t at = begin; at + 2 < end; ++at) {
    const bool gnu = tokens[at].text.starts_with("__attribute") && tokens[at + 2].is("(");
    if (!gnu && !(tokens[at].is("[") && tokens[at + 1].is("["))) continue;
    const size_t open = at + (gnu ? 2 : 1);
    const size_t close = skip_brackets(tokens, open, end);
    for (size_t i = open + 1; i < close;
         i = opens(tokens[i]) ? skip_brackets(tokens, i, close) : i + 1) {
      std::string_view name = tokens[i].text;
      if (name.size() > 4 && name.starts_with("__") && name.ends_with("__")) {
        name = name.substr(2, name.size() - 4);
      }
      if (tokens[i].is_identifier()) names.insert(name);
    }
  }
  return names;
}

}  // namespace kninja

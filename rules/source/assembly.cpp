#include "rules/source/assembly.h"

#include <llvm/ADT/StringExtras.h>

#include "rules/source/tokens.h"

namespace kninja {
namespace {

bool is_asm_keyword(const Token& token) {
  return is_one_of(token.text, {"asm", "__asm", "__asm__"});
}

bool is_asm_qualifier(const Token& token) {
  return is_one_of(token.text, {"volatile", "__volatile", "__volatile__", "inline", "__inline",
                                "__inline__", "goto"});
}

/// As string_value(), for any literal that a person writes.
std::string template_text(std::string_view literal) {
  if (!literal.starts_with('"') || !contains(literal, "\\")) return string_value(literal);
  const std::string joined = replace_all(replace_all(literal, "\\\r\n", ""), "\\\n", "");
  std::string plain;
  for (llvm::StringRef rest = joined; !rest.empty();) {
    unsigned code = 0;
    if (!rest.consume_front("\\x")) {
      const llvm::StringRef piece = rest.take_front(rest.front() == '\\' ? 2 : 1);
      plain += piece;
      rest = rest.drop_front(piece.size());
    } else if (!rest.consumeInteger(16, code)) {
      plain += '\\';
      for (const int shift : {6, 3, 0}) plain += static_cast<char>('0' + ((code >> shift) & 7));
    }
  }
  return string_value(plain);
}

bool starts_statement(std::string_view text, size_t at) {
  const size_t before = text.substr(0, at).find_last_not_of(" \t");
  return before == std::string_view::npos || contains("\n;:", text.substr(before, 1));
}

/// However its name is put together, a directive that reads a file needs a string. So this asks
/// whether an argument, an operand or a dialect has a hand in some statement's first word, and a
/// string stands anywhere but after a plain directive.
bool may_spell_directive(std::string_view lower) {
  bool has_computed_word = false;
  bool has_loose_string = false;
  for (size_t begin = 0, end = 0; begin < lower.size(); begin = end + 1) {
    bool in_string = false;
    for (end = begin; end < lower.size() && lower[end] != '\n'; ++end) {
      if (!in_string && (lower[end] == ';' || lower[end] == ':')) break;
      in_string ^= lower[end] == '"';
    }
    const std::string_view statement = trim(lower.substr(begin, end - begin));
    // A label, a comment or a line marker is no directive.
    const bool is_label = end < lower.size() && lower[end] == ':' && !contains(statement, "\"");
    if (is_label || starts_with_any(statement, {"#", "//"})) continue;
    const std::string_view word = statement.substr(0, statement.find_first_of(" \t\""));
    const bool is_computed = word.find_first_of("\\%{}|&") != std::string_view::npos;
    has_computed_word |= is_computed;
    has_loose_string |= contains(statement, "\"") &&
                        (is_computed || !word.starts_with('.') || has_assembler_macro(word));
  }
  return has_computed_word && has_loose_string;
}

}  // namespace

AssemblyUse assembly_use(std::string_view source) {
  AssemblyUse use;
  if (!has_word(source, "asm") && !has_word(source, "__asm") && !has_word(source, "__asm__"))
    return use;
  Lexer lexer(source, false);
  for (Token token = lexer.next(); token.kind != TokenKind::End;) {
    const bool is_statement = is_asm_keyword(token);
    token = lexer.next();
    // The last two are parts of a header's name.
    if (!is_statement || token.is("/") || token.is(".")) continue;
    while (is_asm_qualifier(token)) token = lexer.next();
    std::string text;
    const bool is_open = token.is("(");
    for (token = is_open ? lexer.next() : token; token.kind == TokenKind::String;
         token = lexer.next())
      text += template_text(token.text);
    use.is_computed |= !is_open || !is_one_of(token.text, {")", ":", "::"});
    // Another statement could give the macro a directive to spell.
    use.names_file |= has_assembler_macro(text) || assembler_files(text) != Strings();
  }
  return use;
}

bool mentions_file_directive(std::string_view text) {
  for (size_t at = 0; (at = text.find('.', at)) != std::string_view::npos;) {
    const llvm::StringRef word = text.substr(++at);
    if (word.take_front(6).equals_insensitive("incbin") ||
        word.take_front(7).equals_insensitive("include"))
      return true;
  }
  return false;
}

bool has_assembler_macro(std::string_view text) {
  const llvm::StringRef any_case(text);
  return any_case.contains_insensitive(".macro") || any_case.contains_insensitive(".irp");
}

std::string inline_assembly(std::string_view preprocessed) {
  std::string assembly;
  Lexer lexer(preprocessed);
  int depth = -1;  // Of parentheses since "asm"; -1 outside one.
  for (Token token = lexer.next(); token.kind != TokenKind::End; token = lexer.next()) {
    if (is_asm_keyword(token)) depth = 0;
    if (depth < 0) continue;
    if (token.kind == TokenKind::String) assembly += template_text(token.text);
    if (token.is("(")) ++depth;
    if (token.is(")") && --depth == 0) {
      assembly += '\n';
      depth = -1;
    }
  }
  return assembly;
}

std::optional<Strings> assembler_files(std::string_view assembly) {
  const std::string lower = llvm::StringRef(assembly).lower();
  if (may_spell_directive(lower)) return std::nullopt;
  Strings files;
  for (size_t at = 0; (at = lower.find('.', at)) != std::string::npos; ++at) {
    if (at > 0 && is_word_char(lower[at - 1])) continue;
    const llvm::StringRef word = llvm::StringRef(lower).drop_front(at + 1).take_while(is_word_char);
    const std::string_view rest = assembly.substr(at + 1 + word.size());
    if (word == "incbin" || word == "include") {
      const std::string_view operand = trim(rest);
      const std::string_view name = operand.substr(0, operand.find('"', 1));
      if (name.size() < 2 || !name.starts_with('"') || contains_any(name, {"\\", "%", "{", "\n"}))
        return std::nullopt;
      files.emplace_back(name.substr(1));
    } else if (starts_with_any(rest, {"\\", "%", "{", "&"}) && starts_statement(lower, at) &&
               (std::string_view("incbin").starts_with(word) ||
                std::string_view("include").starts_with(word))) {
      return std::nullopt;  // A macro's argument or an operand completes the directive.
    }
  }
  if (!has_assembler_macro(lower)) return files;
  for (size_t at = 0; (at = find_word(lower, "incbin", at)) != std::string::npos; ++at) {
    if (at == 0 || lower[at - 1] != '.') return std::nullopt;
  }
  return files;
}

}  // namespace kninja
